// Picks a model. The medians, which the report shows, decide which one. The repeats only decide how sure that is.
import {
  bestOf,
  cpu,
  failures,
  isBeaten,
  latency,
  looksBehind,
  narrowly,
  peakRate,
  quickestRoute,
  seenRate,
} from './criteria.js';
import type { Candidate, Criterion } from './criteria.js';

export interface Step {
  criterion: Criterion;
  entered: Candidate[];
  best: Candidate;
  dropped: Candidate[];
}

export interface Choice {
  all: Candidate[];
  winner: Candidate;
  /** How the medians led to the winner. */
  steps: Step[];
  /** Those that only preference has put behind it. */
  alike: Candidate[];
  /** The steps by the wide margins again, dropping only what the repeats confirm to be behind. */
  proofs: Step[];
  /** The others that are left after those. */
  ties: Candidate[];
}

/** Among equals: the default, which has one copy of the app, then the fewest moving parts. */
const PREFERENCE = ['sped', 'symped', 'amped', 'auto', 'seda', 'mp'];

type Test = (criterion: Criterion, one: Candidate, all: Candidate[]) => boolean;

const looksBeaten: Test = (criterion, one, all) => looksBehind(criterion, one, bestOf(all, criterion));

/** Each criterion in turn drops some of those that are left. */
function narrowDown(models: Candidate[], criteria: Criterion[], drops: Test): { steps: Step[]; left: Candidate[] } {
  let left = models;
  const steps = criteria.map((criterion): Step => {
    const entered = left;
    const dropped = entered.filter((each) => drops(criterion, each, entered));
    left = entered.filter((each) => !dropped.includes(each));
    return { criterion, entered, best: bestOf(entered, criterion), dropped };
  });
  return { steps, left };
}

/** `all` has at least one model beside `node`. */
export function pick(all: Candidate[]): Choice {
  const rank = ({ model }: Candidate): number => PREFERENCE.indexOf(model);
  const models = all.filter(({ model }) => model !== 'node').sort((a, b) => rank(a) - rank(b));
  const latencies = [...quickestRoute(models), latency(99), latency(90), latency(50)];
  const wide = [failures, ...latencies, peakRate];
  const { steps, left } = narrowDown(models, [...wide, ...latencies.map(narrowly), cpu, seenRate], looksBeaten);
  const [winner, ...alike] = left;
  // One repeat confirms nothing, and the verdict says so.
  const proven = narrowDown(models, wide, winner.repeats < 2 ? looksBeaten : isBeaten);
  return { all, winner, steps, alike, proofs: proven.steps, ties: proven.left.filter((each) => each !== winner) };
}
