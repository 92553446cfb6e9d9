// What a report says, as plain strings. text.ts and html.ts only lay it out.
import { describeOutcomes, describePoint, groupBy, labelOf, plural, runsOf, showList, showNumber } from './format.js';
import type { ModelRun } from './format.js';
import type { Figures, Report, Spread } from './report.js';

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

const FIGURES = ['requests/s', 'p50 ms', 'p99 ms', 'p99.9 ms', 'refusals', 'errors'];
const COSTS = ['stalls', 'CPU µs/req', 'memory MiB'];

function showSpread(spread: Spread | null, unit = 1): string {
  if (!spread) return '–';
  const percent = Math.round((50 * (spread.max - spread.min)) / spread.median);
  return (
    showNumber(spread.median / unit) + (Number.isFinite(percent) && percent > 0 ? ` ±${showNumber(percent)}%` : '')
  );
}

function cellsOf({ rate, p50Ms, p99Ms, p999Ms, refusals, errors }: Figures): string[] {
  return [
    ...[rate, p50Ms, p99Ms, p999Ms].map((spread) => showSpread(spread)),
    showNumber(refusals),
    showNumber(errors),
  ];
}

function rowsOf(run: ModelRun): string[][] {
  const costs = [showNumber(run.stalls), showSpread(run.cpuUs), showSpread(run.memoryBytes, 2 ** 20)];
  const paths = run.paths.length > 1 ? run.paths : [];
  return [
    [labelOf(run) + (run.clientLimited ? ' *' : ''), ...cellsOf(run), ...costs],
    ...paths.map((part) => [`  ${part.path}`, ...cellsOf(part), ...COSTS.map(() => '')]),
  ];
}

function tableOf(runs: ModelRun[], failed: string[]): Table {
  const notes = runs.flatMap((run) => {
    const unserved = Object.entries(run.outcomes).filter(([outcome]) => !(Number(outcome) < 400));
    return unserved.length > 0 ? [`${labelOf(run)}: ${describeOutcomes(Object.fromEntries(unserved))}`] : [];
  });
  if (runs.some((run) => run.clientLimited)) notes.unshift('* The client was the limit.');
  const head = ['model', ...FIGURES, ...COSTS];
  return {
    title: describePoint(runs[0]).replace(/^./, (first) => first.toUpperCase()),
    head,
    rows: [...runs.flatMap(rowsOf), ...failed.map((model) => head.map((_, index) => [model, 'failed'][index] ?? ''))],
    notes,
  };
}

function settingOf({ app, machine, options }: Report): string {
  const { client, method, paths, repeats, durationMs, pipeline } = options;
  const mix = paths.map(({ path, weight }) => (paths.length > 1 ? `${weight} × ${path}` : path)).join(', ');
  const load = { http: `${method} ${mix}`, tcp: 'TCP messages', external: 'an outside client' }[client];
  const length = client === 'external' ? plural(repeats, 'run') : `${repeats} × ${showNumber(durationMs)} ms`;
  return (
    `App: ${app}. Load: ${load}${pipeline > 1 ? `, pipelined ${pipeline} deep` : ''}. ` +
    `${machine.cpu}, ${plural(machine.cpus, 'CPU')}, Node ${machine.node}. Medians of ${length}; ± is half the range.`
  );
}

export function outlineOf(report: Report): Outline {
  const { results, recommendation } = report;
  const failed = results.filter((result) => result.failed !== null);
  const modelsOf = (some: typeof failed): string[] => some.map(({ model }) => model);
  const ties = recommendation?.ties.map(labelOf) ?? [];
  return {
    setting: settingOf(report),
    tables: groupBy(runsOf(results), describePoint).map((runs) => tableOf(runs, modelsOf(failed))),
    // An app that does not load fails alike under all five.
    failures: [...new Set(failed.map((result) => result.failed))].map(
      (why) => `${showList(modelsOf(failed.filter((result) => result.failed === why)))} failed: ${why}`,
    ),
    verdict: recommendation ? `Recommended: ${labelOf(recommendation)}` : 'No recommendation: every model failed',
    reasons: [
      ...(recommendation ? [recommendation.reason] : []),
      ...(ties.length > 0 ? [`In latency and rate it ties with ${showList(ties)}, within the noise.`] : []),
      ...(recommendation?.notes ?? []),
    ],
  };
}
