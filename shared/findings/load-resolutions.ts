import { compareText } from '../core/lists.ts';
import type { Warehouse } from '../core/ports.ts';
import type { Span } from '../core/time.ts';
import { type Resolved, resolutionsQuery } from './queries.ts';

/** The findings that resolved in a span, newest first. Only rows of an earlier release make it read every finding's detail. */
export async function loadResolutions(warehouse: Warehouse, span: Span): Promise<Resolved[]> {
  const copies = await warehouse.query(resolutionsQuery(span, 'resolved_detail'));
  const rows = copies.every(({ detail }) => detail) ? copies : await warehouse.query(resolutionsQuery(span, 'detail'));
  return rows
    .flatMap(({ detail, ...times }) => (detail ? { detail, ...times } : []))
    .sort((a, b) => b.resolvedAt - a.resolvedAt || compareText(a.detail.id, b.detail.id));
}
