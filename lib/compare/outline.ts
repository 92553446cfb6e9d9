// What a report says, as plain strings. text.ts and html.ts only lay it out.
import { REQUESTS_FOR_P99, countOf } from './criteria.js';
import { describeOutcomes, describePoint, groupBy, labelOf, plural, runsOf, showList, showNumber } from './format.js';
import type { ModelRun } from './format.js';
import type { Figures, Report, Spread } from './report.js';
import { standingsOf } from './standings.js';

export interface Table {
  title: string;
  head: string[];
  rows: string[][];
  notes: string[];
}

interface Outline {
  setting: string;
  tables: Table[];
  failures: string[];
  verdict: string;
  reasons: string[];
}

const FIGURES = ['requests/s', 'p50 ms', 'p99 ms', 'p99.9 ms', 'max ms', 'served', 'refusals', 'errors'];
const COSTS = ['stalls', 'CPU µs/req', 'memory MiB'];

const showCount = (count?: number | null): string => (typeof count === 'number' ? showNumber(count) : '–');

function showSpread(spread: Spread | null, unit = 1): string {
  if (!spread) return '–';
  const percent = Math.round((50 * (spread.max - spread.min)) / spread.median);
  return (
    showNumber(spread.median / unit) + (Number.isFinite(percent) && percent > 0 ? ` ±${showNumber(percent)}%` : '')
  );
}

function cellsOf(figures: Figures, repeats: number): string[] {
  const { rate, p50Ms, p99Ms, p999Ms, maxMs = null, served, refusals, errors } = figures;
  // With fewer requests in a repeat, a percentile would only be the slowest of them under another name.
  const given = (needed: number, spread: Spread | null): Spread | null =>
    countOf(figures) >= needed * repeats ? spread : null;
  const spreads = [rate, p50Ms, given(REQUESTS_FOR_P99, p99Ms), given(10 * REQUESTS_FOR_P99, p999Ms)];
  return [...spreads.map((spread) => showSpread(spread)), ...[maxMs?.max, served, refusals, errors].map(showCount)];
}

function rowsOf(run: ModelRun, repeats: number): string[][] {
  const costs = [showCount(run.stalls), showSpread(run.cpuUs), showSpread(run.memoryBytes, 2 ** 20)];
  const paths = run.paths.length > 1 ? run.paths : [];
  return [
    [labelOf(run) + (run.clientLimited ? ' *' : ''), ...cellsOf(run, repeats), ...costs],
    ...paths.map((part) => [`  ${part.path}`, ...cellsOf(part, repeats), ...COSTS.map(() => '')]),
  ];
}

function tableOf(runs: ModelRun[], failed: string[], repeats: number): Table {
  const notes = runs.flatMap((run) => {
    const unserved = Object.entries(run.outcomes).filter(([outcome]) => !(Number(outcome) < 400));
    return unserved.length > 0 ? [`${labelOf(run)}: ${describeOutcomes(Object.fromEntries(unserved))}`] : [];
  });
  if (runs.some((run) => run.clientLimited)) notes.unshift('* The client was the limit.');
  const lagging = runs.filter(
    ({ mixRate, paths }) => mixRate && mixRate.median < 0.9 * paths.reduce((sum, { rate }) => sum + rate.median, 0),
  );
  if (lagging.length > 0) {
    notes.push(
      `Under ${showList(lagging.map(labelOf))} a route fell behind, so the rate of the mix is less than that of its routes.`,
    );
  }
  const head = ['model', ...FIGURES, ...COSTS];
  return {
    title: describePoint(runs[0]).replace(/^./, (first) => first.toUpperCase()),
    head,
    rows: [
      ...runs.flatMap((run) => rowsOf(run, repeats)),
      ...failed.map((model) => head.map((_, index) => [model, 'failed'][index] ?? '')),
    ],
    notes: [...standingsOf(runs, repeats), ...notes],
  };
}

function settingOf({ app, machine, options }: Report): string {
  const { client, method, paths, repeats, durationMs, pipeline } = options;
  const mix = paths.map(({ path, weight }) => (paths.length > 1 ? `${weight} × ${path}` : path)).join(', ');
  const load = { http: `${method} ${mix}`, tcp: 'TCP messages', external: 'an outside client' }[client];
  const length = client === 'external' ? plural(repeats, 'run') : `${repeats} × ${showNumber(durationMs)} ms`;
  const subject =
    options.subject === 'program' ? `Program: ${app}, with each model under pentaloop run` : `App: ${app}`;
  return (
    `${subject}. Load: ${load}${pipeline > 1 ? `, pipelined ${pipeline} deep` : ''}. ` +
    `${machine.cpu}, ${plural(machine.cpus, 'CPU')}, Node ${machine.node}. Medians of ${length}; ± is half the range. ` +
    'A tie is within the noise, or within 10% in rate, and in latency within a factor of 2 or a few ms.'
  );
}

function conclusionOf({ recommendation }: Report): Pick<Outline, 'verdict' | 'reasons'> {
  if (!recommendation) return { verdict: 'No recommendation: every model failed', reasons: [] };
  const { verdict, reason, notes, doubts = [], metSlowRequests } = recommendation;
  const name = labelOf(recommendation);
  if (verdict === 'unsure') {
    return {
      verdict: 'Too short to tell',
      reasons: [...doubts, `Failing a longer run, the guess is ${name}. ${reason}`, ...notes],
    };
  }
  const undecided = recommendation.undecided?.map(labelOf) ?? [];
  const ties = recommendation.ties.map(labelOf).filter((label) => !undecided.includes(label));
  return {
    verdict:
      `Recommended: ${name}` +
      (ties.length > 0 ? `, tied with ${showList(ties)}` : '') +
      (metSlowRequests === false ? ' (no slow request sampled)' : ''),
    reasons: [
      reason,
      ...(undecided.length > 0
        ? [`The repeats vary too much to tell whether it is ahead of ${showList(undecided)}.`]
        : []),
      ...notes,
    ],
  };
}

export function outlineOf(report: Report): Outline {
  const { results, options } = report;
  const failed = results.filter((result) => result.failed !== null);
  const modelsOf = (some: typeof failed): string[] => some.map(({ model }) => model);
  return {
    setting: settingOf(report),
    tables: groupBy(runsOf(results), describePoint).map((runs) => tableOf(runs, modelsOf(failed), options.repeats)),
    // An app that does not load fails alike under every model.
    failures: [...new Set(failed.map((result) => result.failed))].map(
      (why) => `${showList(modelsOf(failed.filter((result) => result.failed === why)))} failed: ${why}`,
    ),
    ...conclusionOf(report),
  };
}
