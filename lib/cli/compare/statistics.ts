// What a few repeats can tell about the ratio of two figures.
//
// Noise in a rate or a latency is a factor, so the work is done on logarithms. The interval is Welch's, because a
// model with a steady tail is often set against one with an erratic tail. It treats the repeats as unpaired: drift that
// hits both alike widens it, which errs towards a tie.
import type { Spread } from './report.js';

export interface Ratio {
  /** The true ratio is above this with 99% confidence. That strict, since one report makes dozens of comparisons. */
  atLeast: number;
  /** It is below this with 95% confidence. */
  atMost: number;
}

/** One-sided quantiles of Student's t. */
const QUANTILES: [freedom: number, t95: number, t99: number][] = [
  [1, 6.314, 31.821],
  [2, 2.92, 6.965],
  [3, 2.353, 4.541],
  [4, 2.132, 3.747],
  [6, 1.943, 3.143],
  [10, 1.812, 2.764],
  [30, 1.697, 2.457],
  [Infinity, 1.645, 2.326],
];

/** Repeats that agree more closely than this have done so by luck. */
const LEAST_DEVIATION = 0.02;
/** A repeat may have served nothing, and 0 has no logarithm. */
const LEAST_VALUE = 1e-3;

export const tidy = (value: number): number => Number(value.toPrecision(6));

/** Null if no value is a number. */
export function spreadOf(all: number[]): Spread | null {
  const values = all.filter(Number.isFinite).map(tidy);
  if (values.length === 0) return null;
  const sorted = [...values].sort((a, b) => a - b);
  const median = tidy((sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2);
  return { median, min: sorted[0], max: sorted[sorted.length - 1], values };
}

/** Between the rows, a quantile is close to linear in 1 / freedom. */
function quantile(freedom: number, column: 1 | 2): number {
  const index = QUANTILES.findIndex(([rowFreedom], at) => at > 0 && rowFreedom >= freedom);
  const [below, above] = [QUANTILES[index - 1], QUANTILES[index]];
  const share = (1 / below[0] - 1 / freedom) / (1 / below[0] - 1 / above[0]);
  return below[column] + share * (above[column] - below[column]);
}

function meanOfLogs(values: number[]): { mean: number; variance: number; freedom: number } {
  const logs = values.map((value) => Math.log(Math.max(value, LEAST_VALUE)));
  const mean = logs.reduce((sum, log) => sum + log, 0) / logs.length;
  const freedom = logs.length - 1;
  const ofOne = logs.reduce((sum, log) => sum + (log - mean) ** 2, 0) / freedom;
  return { mean, variance: Math.max(ofOne, LEAST_DEVIATION ** 2) / logs.length, freedom };
}

/** Of what `top` measures to what `bottom` measures. One repeat rules nothing out. */
export function ratioOf(top: number[], bottom: number[]): Ratio {
  if (top.length < 2 || bottom.length < 2) return { atLeast: 0, atMost: Infinity };
  const [a, b] = [top, bottom].map(meanOfLogs);
  const variance = a.variance + b.variance;
  const freedom = variance ** 2 / (a.variance ** 2 / a.freedom + b.variance ** 2 / b.freedom);
  const bound = (t: number): number => Math.exp(a.mean - b.mean + t * Math.sqrt(variance));
  return { atLeast: bound(-quantile(freedom, 2)), atMost: bound(quantile(freedom, 1)) };
}

/**
 * Who goes when in a repeat: a row of a Williams square. Each repeat begins with another entrant, and what one leaves
 * behind, such as a collection of garbage or a warm CPU, does not always fall to the same successor.
 */
export function turnsOf(entrants: number, repeat: number): number[] {
  const offset = (turn: number): number => (turn % 2 === 1 ? (turn + 1) / 2 : entrants - turn / 2);
  return Array.from({ length: entrants }, (_, turn) => (repeat + offset(turn)) % entrants);
}
