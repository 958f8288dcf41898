import { z } from 'zod';
import { StoredSnooze } from '../../schemas/alerts.ts';
import type { TrackedFinding } from '../../schemas/finding.ts';
import type { Context, State } from '../core/ports.ts';
import { StateSlot } from '../core/state-slot.ts';
import { withSnoozes } from './snooze.ts';

export const snoozesSlot = (state: State): StateSlot<StoredSnooze[]> =>
  new StateSlot(state, 'alerts/snoozes', z.array(StoredSnooze));

export async function markSnoozed(
  { state }: Context<'state'>,
  findings: TrackedFinding[],
  at: number,
): Promise<TrackedFinding[]> {
  return withSnoozes(findings, (await snoozesSlot(state).get()) ?? [], at);
}
