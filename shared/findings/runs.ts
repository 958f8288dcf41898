import type { Draft } from '../../schemas/analysis.ts';
import type { Fix, Step } from '../../schemas/finding.ts';
import { groupBy, minOf, round, sum, unique } from '../core/lists.ts';
import { count } from '../core/words.ts';
import { joinChanges } from '../fleet/fix-parts.ts';
import { runsName } from '../fleet/keys.ts';

const MOST_RUNS = 20;

const withoutRepeats = (step: Step): Step => ({ ...step, commands: unique(step.commands) });

/** The lead's advice, with the commands of the named runs and all that goes with them. */
function fixOfRuns(lead: Fix, named: Fix[], runs: number): Fix {
  const { commands, cautions, source, undo } = joinChanges(...named);
  const others = runs - named.length;
  const rest =
    others > 0 && commands.length > 0
      ? ` The commands cover the ${named.length} costliest runs and the amount counts all ${runs}: do the same for the other ${others}.`
      : '';
  return {
    ...lead,
    summary: lead.summary + rest,
    commands: unique(commands),
    ...(cautions.length > 0 && { cautions }),
    ...(source && { source: withoutRepeats(source) }),
    ...(undo && { undo: withoutRepeats(undo) }),
  };
}

/** Runs of one name that are found at one time are one finding, which the costliest leads. */
export function joinRuns(drafts: [Draft, ...Draft[]]): Draft {
  const worth = ({ claims }: Draft): number => sum(claims, ({ usdPerHour }) => usdPerHour ?? 0);
  const runs = [...groupBy(drafts, ({ subject }) => subject.name).values()]
    .map(([first]) => first)
    .sort((a, b) => worth(b) - worth(a));
  const [lead = drafts[0]] = runs;
  if (runs.length === 1) return lead;
  const named = runs.slice(0, MOST_RUNS);
  return {
    ...lead,
    subject: { ...lead.subject, name: runsName(lead.subject.workloadKind, lead.subject.name, lead.subject.baseName) },
    summary: `${count(runs.length, 'run')} are alike. ${lead.subject.name}: ${lead.summary}`,
    accelerators: round(
      sum(runs, ({ accelerators }) => accelerators),
      4,
    ),
    since: minOf(runs, ({ since }) => since),
    pools: unique(runs.flatMap(({ pools }) => pools)),
    evidence: { ...lead.evidence, runs: named.map(({ subject }) => subject.name) },
    fix: fixOfRuns(
      lead.fix,
      named.map(({ fix }) => fix),
      runs.length,
    ),
    claims: runs.flatMap(({ claims }) => claims),
    quotaUses: runs.flatMap(({ quotaUses }) => quotaUses ?? []),
  };
}
