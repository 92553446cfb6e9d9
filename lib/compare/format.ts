// Words and numbers that the progress lines, the tables and the recommendation share.
import type { Model } from '../types/options.js';
import type { Contender, Entry, Point, Report, Run } from './report.js';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const list = new Intl.ListFormat('en-GB');

export const showNumber = (value: number): string => (value >= 100 ? whole : small).format(value);
export const showList = (items: string[]): string => list.format(items);
export const plural = (count: number, noun: string): string => `${showNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

export function labelOf({ model, workers }: Contender): string {
  return workers === null ? model : `${model} (${plural(workers, 'worker')})`;
}

export function describePoint({ connections, offeredRate }: Point): string {
  if (connections === null) return 'rate under the outside client';
  const load = offeredRate === null ? 'peak rate' : `latency at ${showNumber(offeredRate)} requests/s`;
  return `${load} on ${plural(connections, 'connection')}`;
}

export function describeOutcomes(outcomes: Record<string, number>): string {
  return Object.entries(outcomes)
    .map(([outcome, count]) => `${showNumber(count)} × ${outcome}`)
    .join(', ');
}

export type ModelRun = Run & { model: Entry; sameAs?: Model };

/** What is judged and shown of a mix is the rate that it can keep up. */
export const runsOf = (results: Report['results']): ModelRun[] =>
  results.flatMap(({ model, sameAs, runs }) =>
    runs.map((run) => ({ ...run, rate: run.mixRate ?? run.rate, model, sameAs })),
  );

/** In the order in which they were measured. */
export function groupBy(runs: ModelRun[], keyOf: (run: ModelRun) => string): ModelRun[][] {
  return [...new Set(runs.map(keyOf))].map((key) => runs.filter((run) => keyOf(run) === key));
}
