// What a report says, as plain strings. text.ts and html.ts only lay it out.
import { isSampled } from './criteria.js';
import {
  capitalise,
  describeOutcomes,
  describePoint,
  groupBy,
  labelOf,
  plural,
  runsOf,
  showList,
  showNumber,
} from './format.js';
import type { ModelRun } from './format.js';
import type { Figures, Report, Spread } from './report.js';
import { standingsOf } from './standings.js';

export interface Row {
  entrant: string;
  /** Set in the row for one path of a mix. */
  path?: string;
  cells: string[];
}

export interface Table {
  title: string;
  /** Of the cells. A row may have fewer. */
  head: string[];
  rows: Row[];
  notes: string[];
}

interface Outline {
  setting: string;
  /** How to read the figures. */
  key: string[];
  tables: Table[];
  failures: string[];
  verdict: string;
  reasons: string[];
}

const FIGURES = ['requests/s', 'p50 ms', 'p90 ms', 'p99 ms', 'p99.9 ms', 'max ms', 'served', 'refusals', 'errors'];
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
  const { rate, p50Ms, p90Ms, p99Ms, p999Ms, maxMs, served, refusals, errors } = figures;
  const given = (percentile: number, spread: Spread | null): Spread | null =>
    isSampled(figures, percentile, repeats) ? spread : null;
  const spreads = [rate, p50Ms, given(90, p90Ms), given(99, p99Ms), given(99.9, p999Ms)];
  return [...spreads.map((spread) => showSpread(spread)), ...[maxMs?.max, served, refusals, errors].map(showCount)];
}

function rowsOf(run: ModelRun, repeats: number): Row[] {
  const costs = [showCount(run.stalls), showSpread(run.cpuUs), showSpread(run.memoryBytes, 2 ** 20)];
  const paths = run.paths.length > 1 ? run.paths : [];
  return [
    { entrant: labelOf(run) + (run.clientLimited ? ' *' : ''), cells: [...cellsOf(run, repeats), ...costs] },
    ...paths.map((part) => ({ entrant: labelOf(run), path: part.path, cells: cellsOf(part, repeats) })),
  ];
}

/** By path, where the load has paths. */
function unservedOf(run: ModelRun): string[] {
  return (run.paths.length > 0 ? run.paths : [run]).flatMap((part) => {
    const unserved = Object.entries(part.outcomes).filter(([outcome]) => !(Number(outcome) < 400));
    const where = labelOf(run) + ('path' in part ? `, ${part.path}` : '');
    return unserved.length > 0 ? `${where}: ${describeOutcomes(Object.fromEntries(unserved))}` : [];
  });
}

function tableOf(runs: ModelRun[], failed: string[], repeats: number): Table {
  const notes = runs.flatMap(unservedOf);
  if (runs.some((run) => run.clientLimited)) notes.unshift('* The client was the limit.');
  const lagging = runs.filter(
    ({ mixRate, paths }) => mixRate && mixRate.median < 0.9 * paths.reduce((sum, { rate }) => sum + rate.median, 0),
  );
  if (lagging.length > 0) {
    notes.push(
      `Under ${showList(lagging.map(labelOf))} a route fell behind, so the rate of the mix is less than that of its routes.`,
    );
  }
  return {
    title: capitalise(describePoint(runs[0])),
    head: [...FIGURES, ...COSTS],
    rows: [
      ...runs.flatMap((run) => rowsOf(run, repeats)),
      ...failed.map((entrant) => ({ entrant, cells: ['failed'] })),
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
    `${machine.cpu}, ${plural(machine.cpus, 'CPU')}, Node ${machine.node}. Measured for ${length}.`
  );
}

function keyOf({ options: { repeats, client } }: Report): string[] {
  const noise =
    'A server never measures quite the same twice, because other work on the machine gets in its way: that is noise. ' +
    (repeats < 2
      ? 'One repeat cannot show how large it is, so any gap between two models may be luck.'
      : `Rates and latencies are the middle of ${repeats} repeats, and ± shows how far the repeats spread, so a gap ` +
        'between two models that is smaller than their ± may be luck.');
  const percentiles =
    'The p99 is the time within which 99 of 100 requests were answered, the p50 that for half of them, and so on.';
  const ties = 'Models tie if they are within 10% in rate, and in latency within a factor of 2 or a few ms.';
  return [noise, client === 'external' ? ties : `${percentiles} ${ties}`];
}

function conclusionOf({ recommendation }: Report): Pick<Outline, 'verdict' | 'reasons'> {
  if (!recommendation) return { verdict: 'No recommendation: every model failed', reasons: [] };
  const { verdict, reason, notes, doubts, metSlowRequests } = recommendation;
  const name = labelOf(recommendation);
  if (verdict === 'unsure') {
    return {
      verdict: 'Too short to tell',
      reasons: [...doubts, `Failing a longer run, the guess is ${name}. ${reason}`, ...notes],
    };
  }
  const undecided = recommendation.undecided.map(labelOf);
  const ties = recommendation.ties.map(labelOf).filter((label) => !undecided.includes(label));
  return {
    verdict:
      `Recommended: ${name}` +
      (ties.length > 0 ? `, tied with ${showList(ties)}` : '') +
      (metSlowRequests === false ? ' (no slow request sampled)' : ''),
    reasons: [
      reason,
      ...(undecided.length > 0
        ? [`The repeats vary too much to be sure that it is ahead of ${showList(undecided)}.`]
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
    key: results.length > failed.length ? keyOf(report) : [],
    tables: groupBy(runsOf(results), describePoint).map((runs) => tableOf(runs, modelsOf(failed), options.repeats)),
    // An app that does not load fails alike under every model.
    failures: [...new Set(failed.map((result) => result.failed))].map(
      (why) => `${showList(modelsOf(failed.filter((result) => result.failed === why)))} failed: ${why}`,
    ),
    ...conclusionOf(report),
  };
}
