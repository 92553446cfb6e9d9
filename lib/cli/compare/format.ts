// Words and numbers that the progress lines, the tables and the recommendation share.
import { plural as counted } from '../words.js';
import type { Contender, Entry, Figures, ModelResult, Point, Run } from './report.js';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const list = new Intl.ListFormat('en-GB');

export const showNumber = (value: number): string => (value >= 100 ? whole : small).format(value);
/** The number that `showNumber` writes. */
export const asShown = (value: number): number => Number(showNumber(value).replaceAll(',', ''));
export const capitalise = (text: string): string => text.replace(/^./, (first) => first.toUpperCase());
export const showList = (items: string[]): string => list.format(items);
export const plural = (count: number, noun: string): string => counted(count, noun, showNumber);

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

/** What became of requests of which none was served, such as `/a gave only 404`. */
export function describeUnserved(path: string, all: Pick<Figures, 'outcomes'>[]): string {
  return `${path} gave only ${showList([...new Set(all.flatMap(({ outcomes }) => Object.keys(outcomes)))])}`;
}

export type ModelRun = Run & { model: Entry };

/** Whether its runs are those of another of the results. */
export const isAlias = ({ sameAs, failed }: ModelResult, results: ModelResult[]): boolean =>
  failed === null && results.some((other) => other.model === sameAs && other.failed === null);

/** Each server once. What is judged and shown of a mix is the rate that it can keep up. */
export const runsOf = (results: ModelResult[]): ModelRun[] =>
  results
    .filter((result) => !isAlias(result, results))
    .flatMap(({ model, runs }) => runs.map((run) => ({ ...run, rate: run.mixRate ?? run.rate, model })));

/** In the order in which they were measured. */
export function groupBy(runs: ModelRun[], keyOf: (run: ModelRun) => string): ModelRun[][] {
  return [...new Set(runs.map(keyOf))].map((key) => runs.filter((run) => keyOf(run) === key));
}
