// Picks a model. Each criterion in turn drops those that are clearly worse than the best of those left.
import type { Model } from '../types/options.js';
import { groupBy, labelOf, plural, runsOf, showList, showNumber, type ModelRun } from './format.js';
import type { ModelResult, Recommendation, Spread } from './report.js';

interface Candidate {
  model: Model;
  workers: number | null;
  peak: ModelRun;
  /** At the highest rate. An outside client has none. */
  paced?: ModelRun;
}

interface Criterion {
  /** Null where it was not measured. */
  of(candidate: Candidate): Spread | null | undefined;
  higherIsBetter?: boolean;
  /** Whether a difference of this size is worth acting on. */
  matters(best: number, other: number, candidate: Candidate): boolean;
  unit: string;
  /** Goes before the figure. `whose` is such as "its". */
  phrase(whose: string, candidate: Candidate): string;
}

/** Among equals: the default, then the fewest moving parts. */
const PREFERENCE: Model[] = ['symped', 'sped', 'amped', 'seda', 'mp'];

function unservedPercent({ served, refusals, errors }: ModelRun, countRefusals: boolean): number {
  return (100 * (errors + (countRefusals ? refusals : 0))) / Math.max(1, served + refusals + errors);
}

const failures: Criterion = {
  of({ peak, paced }) {
    // To refuse some of an unbounded load is what a stage with a latency target is asked to do.
    const percent = Math.max(unservedPercent(peak, false), paced ? unservedPercent(paced, true) : 0);
    return { median: percent, min: percent, max: percent };
  },
  matters: (best, other) => other - best >= 1,
  unit: '%',
  phrase: (whose) => `${whose} share of failed requests is`,
};

const latency = (key: 'p99Ms' | 'p90Ms', marginMs: number): Criterion => ({
  of: ({ paced }) => paced?.[key],
  matters: (best, other) => other >= 2 * best && other - best >= marginMs,
  unit: ' ms',
  phrase: (whose, { paced }) => `At ${showNumber(paced?.offeredRate ?? 0)} requests/s ${whose} ${key.slice(0, 3)} is`,
});

const peakRate: Criterion = {
  of: ({ peak }) => peak.rate,
  higherIsBetter: true,
  // Where the client was the limit, the server's own peak is unknown.
  matters: (best, other, { peak }) => other <= 0.9 * best && !peak.clientLimited,
  unit: '/s',
  phrase: (whose) => `${whose} peak rate is`,
};

const cpu: Criterion = {
  of: ({ peak }) => peak.cpuUs,
  matters: (best, other) => other >= 1.1 * best,
  unit: ' µs',
  phrase: (whose) => `${whose} CPU time per request is`,
};

// The client shares the CPUs, so under any model one request in a hundred may wait out a time slice of about 4 ms.
const CRITERIA = [failures, latency('p99Ms', 5), latency('p90Ms', 2), peakRate, cpu];

function bestOf(candidates: Candidate[], criterion: Criterion): Candidate {
  const sign = criterion.higherIsBetter ? -1 : 1;
  const cost = (candidate: Candidate): number => sign * (criterion.of(candidate)?.median ?? sign * Infinity);
  return candidates.reduce((best, each) => (cost(each) < cost(best) ? each : best));
}

function narrow(candidates: Candidate[], criterion: Criterion): Candidate[] {
  const best = criterion.of(bestOf(candidates, criterion));
  return candidates.filter((candidate) => {
    const own = criterion.of(candidate);
    if (!own || !best) return true;
    const overlaps = own.min <= best.max && own.max >= best.min;
    return overlaps || !criterion.matters(best.median, own.median, candidate);
  });
}

function explain(criterion: Criterion, winner: Candidate, best: Candidate, dropped: Candidate[]): string {
  const median = (candidate: Candidate): number => criterion.of(candidate)?.median ?? NaN;
  const show = (candidate: Candidate): string => showNumber(median(candidate)) + criterion.unit;
  const others = showList(dropped.map((other) => `${show(other)} for ${labelOf(other)}`));
  // The winner may have stayed only because its repeats overlap the best one's. Then its own figure explains nothing.
  const ahead = dropped.every((other) => criterion.matters(median(winner), median(other), other)) ? winner : best;
  const phrase = criterion.phrase(ahead === winner ? 'its' : `${labelOf(ahead)}'s`, ahead).replace(/^its/, 'Its');
  return `${phrase} ${show(ahead)}, against ${others}.`;
}

function judge(runs: ModelRun[]): { winner: Candidate; ties: Candidate[]; reason: string } {
  let left = groupBy(runs, labelOf)
    .map(([peak, ...paced]): Candidate => ({ model: peak.model, workers: peak.workers, peak, paced: paced.at(-1) }))
    .sort((a, b) => PREFERENCE.indexOf(a.model) - PREFERENCE.indexOf(b.model));
  let equals = left;
  const losses: [Criterion, best: Candidate, dropped: Candidate[]][] = [];
  for (const criterion of CRITERIA) {
    // CPU time only breaks a tie.
    equals = left;
    left = narrow(left, criterion);
    const dropped = equals.filter((each) => !left.includes(each));
    if (dropped.length > 0) losses.push([criterion, bestOf(left, criterion), dropped]);
  }
  const [winner, ...alike] = left;
  const sentences = losses.map(([criterion, best, dropped]) => explain(criterion, winner, best, dropped));
  if (alike.length > 0) {
    const why = winner.model === 'symped' ? 'it is the default' : 'it has the fewest moving parts';
    sentences.push(`Nothing measured sets it apart from ${showList(alike.map(labelOf))}, and ${why}.`);
  }
  const reason = sentences.join(' ') || 'It is the only one that was measured.';
  return { winner, ties: equals.filter((each) => each !== winner), reason };
}

function caveats(runs: ModelRun[], { peak, paced = peak }: Candidate, repeats: number): string[] {
  const limited = [...new Set(runs.filter((run) => run.clientLimited).map(labelOf))];
  const unserved = Math.max(unservedPercent(peak, false), unservedPercent(paced, true));
  return [
    limited.length > 0 &&
      `The client was the limit for ${showList(limited)}, so the true peak may be higher. CPU time per request ` +
        'is the better guide there; with cores to spare, raise --client-threads.',
    unserved >= 1 && `Even under this model, ${showNumber(unserved)}% of the requests failed or were refused.`,
    peak.rate.min === 0 && 'Some repeats ended before any reply had come: raise --duration-ms.',
    repeats < 2 && 'With one repeat the noise is unknown.',
  ].filter((note) => note !== false);
}

/** Judges at the most connections and the highest rate. Null if nothing was measured. */
export function recommend(results: ModelResult[], repeats: number): Recommendation | null {
  const runs = runsOf(results);
  const verdicts = groupBy(runs, ({ connections }) => String(connections)).map(judge);
  const heaviest = verdicts.pop();
  if (!heaviest) return null;
  const { winner, ties, reason } = heaviest;
  const on = ({ peak }: Candidate): string => plural(peak.connections ?? 0, 'connection');
  const elsewhere = verdicts
    .filter((verdict) => ![verdict.winner, ...verdict.ties].map(labelOf).includes(labelOf(winner)))
    .map((verdict) => `This is for ${on(winner)}. On ${on(verdict.winner)}, ${labelOf(verdict.winner)} does better.`);
  return {
    model: winner.model,
    workers: winner.workers,
    reason,
    ties: ties.map(({ model, workers }) => ({ model, workers })),
    notes: [...elsewhere, ...caveats(runs, winner, repeats)],
  };
}
