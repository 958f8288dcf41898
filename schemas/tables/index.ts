import type { Table } from '../columns.ts';
import { SAMPLE_KINDS, sampleTable } from '../samples/index.ts';
import { notificationWrites } from './alerts.ts';
import { billingLines, invoiceHours } from './billing.ts';
import { quotaStates, reservationStates } from './capacity.ts';
import { incidentEntries, incidentRevisions, measureEntries } from './disruption.ts';
import { ledgerEntries, ledgerRevisions } from './ledger.ts';
import { ledgerPacked, ledgerPacks } from './packed.ts';
import { rejectedRows } from './rejected.ts';
import { savingChecks } from './reports.ts';
import { ledgerRollups, rollupKeys } from './rollups.ts';
import { findingStates, reads, scans } from './scans.ts';
import { servingHours } from './serving.ts';

export const TABLES: Table[] = [
  ...SAMPLE_KINDS.map((kind) => sampleTable(kind)),
  reads,
  ledgerEntries,
  ledgerRevisions,
  ledgerRollups,
  rollupKeys,
  ledgerPacked,
  ledgerPacks,
  scans,
  findingStates,
  rejectedRows,
  billingLines,
  invoiceHours,
  quotaStates,
  reservationStates,
  incidentEntries,
  incidentRevisions,
  measureEntries,
  notificationWrites,
  savingChecks,
  servingHours,
];
