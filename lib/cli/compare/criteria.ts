// The figures by which entrants are judged, and what it takes for one to be behind another.
import { showNumber, type ModelRun } from './format.js';
import type { Contender, Figures, Spread } from './report.js';
import { ratioOf, spreadOf } from './statistics.js';

export interface Candidate extends Contender {
  repeats: number;
  peak: ModelRun;
  /** An outside client has none. */
  paced?: ModelRun;
}

export interface Criterion {
  name: string;
  /** Null where it was not measured. */
  of(candidate: Candidate): Spread | null | undefined;
  higherIsBetter?: boolean;
  /** A count, which needs no repeats to be believed. */
  exact?: boolean;
  /** Whether a difference of this size is worth acting on. `candidate` has the `other` figure. */
  matters(best: number, other: number, candidate: Candidate): boolean;
  /** Two are not called tied while the noise could hide a factor of this size. */
  hidden: number;
  unit: string;
  /** Goes before a sentence about the figure. */
  when?(candidate: Candidate): string;
}

/** With fewer requests in a repeat, its p99 is merely its slowest one. */
export const REQUESTS_FOR_P99 = 100;

export const countOf = ({ served, refusals, errors }: Figures): number => served + refusals + errors;

/** An error or a refusal has no latency, but a request that timed out has. */
export const timedOf = ({ served, outcomes }: Figures): number => served + (outcomes.timeout ?? 0);

/** With fewer requests in a repeat, a percentile would only be the slowest of them under another name. */
export function isSampled(figures: Figures, percentile: number, repeats: number): boolean {
  return percentile === 50 ? timedOf(figures) > 0 : timedOf(figures) >= Math.round(100 / (100 - percentile)) * repeats;
}

export function unservedPercent(run: ModelRun, countRefusals: boolean): number {
  return (100 * (run.errors + (countRefusals ? run.refusals : 0))) / Math.max(1, countOf(run));
}

export const failures: Criterion = {
  name: 'share of failed requests',
  // To refuse some of an unbounded load is what a stage with a latency target is asked to do.
  of: ({ peak, paced }) => spreadOf([Math.max(unservedPercent(peak, false), paced ? unservedPercent(paced, true) : 0)]),
  exact: true,
  matters: (best, other) => other - best >= 1,
  hidden: Infinity,
  unit: '%',
};

/** The client shares the CPUs, so under any model one request in a hundred may wait out a time slice of about 4 ms. */
const MARGINS_MS = { 50: 2, 90: 2, 99: 5 };

/** Of all requests, or of the route with this index. */
export function latency(percentile: keyof typeof MARGINS_MS, route?: { index: number; path: string }): Criterion {
  return {
    name: route ? `p${percentile} for ${route.path}` : `p${percentile}`,
    of({ paced, repeats }) {
      const figures = route ? paced?.paths[route.index] : paced;
      return figures && isSampled(figures, percentile, repeats) ? figures[`p${percentile}Ms`] : null;
    },
    matters: (best, other) => other >= 2 * best && other - best >= MARGINS_MS[percentile],
    hidden: 3,
    unit: ' ms',
    when: ({ paced }) => `At ${showNumber(paced?.offeredRate ?? 0)} requests/s`,
  };
}

/** A latency by a margin that breaks a tie: too small to call a model behind, but plain to see in a table. */
export const narrowly = (criterion: Criterion): Criterion => ({
  ...criterion,
  matters: (best, other) => other >= 1.25 * best && other - best >= 1,
});

export const peakRate: Criterion = {
  name: 'peak rate',
  of: ({ peak }) => peak.rate,
  higherIsBetter: true,
  // Where the client was the limit, the server's own peak is unknown.
  matters: (best, other, { peak }) => other <= 0.9 * best && !peak.clientLimited,
  hidden: 1.3,
  unit: '/s',
};

/** The peak rate even where the client held it down, for when nothing else breaks a tie. */
export const seenRate: Criterion = { ...peakRate, matters: (best, other) => other <= 0.9 * best };

export const cpu: Criterion = {
  name: 'CPU time per request',
  of: ({ peak }) => peak.cpuUs,
  matters: (best, other) => other >= 1.1 * best,
  hidden: Infinity,
  unit: ' µs',
};

/**
 * Once more than one request in a hundred is slow, the p99 of all is a slow request's own time under any model. The
 * quickest route still shows who waits behind those.
 */
export function quickestRoute(candidates: Candidate[]): Criterion[] {
  const { paced, repeats } = candidates[0];
  const routes = (paced?.paths ?? []).map((figures, index) => ({ ...figures, index }));
  const p50 = ({ index }: { index: number }): number =>
    Math.min(...candidates.map((each) => each.paced?.paths[index].p50Ms?.median ?? Infinity));
  const [quickest] = routes.filter((route) => isSampled(route, 99, repeats)).sort((a, b) => p50(a) - p50(b));
  return routes.length > 1 && quickest ? [latency(99, quickest)] : [];
}

/** `runs` are the peak and the rates of one entrant after another. The last rate counts. */
export function candidatesOf(entrants: ModelRun[][], repeats: number): Candidate[] {
  return entrants.map(([peak, ...paced]) => ({
    model: peak.model,
    workers: peak.workers,
    repeats,
    peak,
    paced: paced.at(-1),
  }));
}

/** NaN where it was not measured. */
export const medianOf = (criterion: Criterion, candidate: Candidate): number => criterion.of(candidate)?.median ?? NaN;

export const showFigure = (criterion: Criterion, candidate: Candidate): string =>
  showNumber(medianOf(criterion, candidate)) + criterion.unit;

export function bestOf(candidates: Candidate[], criterion: Criterion): Candidate {
  const cost = (candidate: Candidate): number => {
    const median = medianOf(criterion, candidate);
    return Number.isNaN(median) ? Infinity : criterion.higherIsBetter ? -median : median;
  };
  return candidates.reduce((best, each) => (cost(each) < cost(best) ? each : best));
}

/** By the medians alone. */
export function looksBehind(criterion: Criterion, one: Candidate, other: Candidate): boolean {
  const [own, others] = [one, other].map((each) => medianOf(criterion, each));
  // 0 is twice 0.
  return own !== others && criterion.matters(others, own, one);
}

/** Whether `one` is behind `other` by enough to matter: `yes`, `no`, or `maybe` where the noise allows both. */
export function isBehind(criterion: Criterion, one: Candidate, other: Candidate): 'yes' | 'no' | 'maybe' {
  const [own, others] = [one, other].map((each) => criterion.of(each)?.values ?? []);
  if (own.length === 0 || others.length === 0 || one === other) return 'no';
  const looksSo = looksBehind(criterion, one, other);
  if (criterion.exact) return looksSo ? 'yes' : 'no';
  const { atLeast, atMost } = criterion.higherIsBetter ? ratioOf(others, own) : ratioOf(own, others);
  if (looksSo) return atLeast > 1 ? 'yes' : 'maybe';
  const best = medianOf(criterion, other);
  const worst = criterion.higherIsBetter ? best / atMost : best * atMost;
  return atMost >= criterion.hidden && criterion.matters(best, worst, one) ? 'maybe' : 'no';
}

/** Not only behind the best, which may be so erratic that nothing is clearly behind it. */
export const isBeaten = (criterion: Criterion, one: Candidate, all: Candidate[]): boolean =>
  all.some((other) => isBehind(criterion, one, other) === 'yes');
