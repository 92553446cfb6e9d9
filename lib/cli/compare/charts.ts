// A report's charts, as configurations for Chart.js. They are plain data, so the page needs little code of its own.
import type { ChartConfiguration, ChartDataset, PointStyle } from 'chart.js' with { 'resolution-mode': 'import' };
import { isRare } from './coverage.js';
import { isSampled, timedOf } from './criteria.js';
import {
  asShown,
  capitalise,
  describePoint,
  groupBy,
  labelOf,
  plural,
  runsOf,
  showList,
  showNumber,
} from './format.js';
import type { ModelRun } from './format.js';
import type { Entry, Percentile, Report } from './report.js';

/** From the best repeat to the worst. The page draws them. */
type Range = [low: number, high: number];
type Series = { data: number[]; ranges: Range[] };
type Dataset = ChartDataset<'line', number[]> & Series;
type Timings = ModelRun | ModelRun['paths'][number];

export interface Chart {
  title: string;
  /** Its main figures, in a sentence. */
  summary: string;
  /** Enough for every name on its axis or in its legend. */
  heightRem: number;
  config: ChartConfiguration<'bar' | 'line', number[], string>;
}

/** Each colour has a contrast of 3 to 1 with the light page and the dark one. The points serve colour-blind readers. */
const LOOKS: Record<Entry, [colour: string, point: PointStyle]> = {
  node: ['#7a828e', 'cross'],
  mp: ['#c2669a', 'star'],
  sped: ['#b58500', 'circle'],
  symped: ['#dc4a14', 'rect'],
  amped: ['#2570d4', 'triangle'],
  seda: ['#2f9bc4', 'crossRot'],
  auto: ['#009e73', 'rectRot'],
};
/** A mix may have dozens. The tables have them all. */
const CHARTED_ROUTES = 6;
const HEIGHT_REM = 19;

const COMMON = { animation: false, maintainAspectRatio: false, locale: 'en' } as const;
/** Chart.js would leave out names that do not fit. */
const NAMES = { ticks: { autoSkip: false } };
/** Tooltips use this too, and would otherwise round a figure once more. */
const NUMBERS = { maxTicksLimit: 8, format: { maximumSignificantDigits: 12 } };
const titled = (text: string): { title: { display: true; text: string } } => ({ title: { display: true, text } });

/** Chart.js fits an axis to the data alone. */
function boundsOf(datasets: Series[]): { suggestedMin: number; suggestedMax: number } {
  const ends = datasets.flatMap(({ ranges }) => ranges.flat());
  return { suggestedMin: Math.min(...ends), suggestedMax: Math.max(...ends) };
}

/** One line for each entrant that has figures. A model's further numbers of workers are told apart by their dashes. */
function linesOf(all: ModelRun[], seriesOf: (runs: ModelRun[]) => Series): Dataset[] {
  const entrants = groupBy(all, labelOf).filter((runs) => seriesOf(runs).data.length > 0);
  return entrants.map((runs, index) => {
    const [colour, pointStyle] = LOOKS[runs[0].model];
    const nth = index - entrants.findIndex(([first]) => first.model === runs[0].model);
    return {
      label: labelOf(runs[0]),
      ...seriesOf(runs),
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 2,
      borderDash: nth > 0 ? [2 * nth, 3] : [],
      pointStyle,
      pointRadius: 4,
    };
  });
}

function lineChart(labels: string[], datasets: Dataset[], y: object): Pick<Chart, 'heightRem' | 'config'> {
  const scales = { x: NAMES, y: { ...y, ticks: NUMBERS, ...boundsOf(datasets) } };
  const plugins = { legend: { position: 'bottom', labels: { usePointStyle: true } } } as const;
  return {
    heightRem: Math.max(HEIGHT_REM, 2.7 * datasets.length),
    config: { type: 'line', data: { labels, datasets }, options: { ...COMMON, scales, plugins } },
  };
}

function ratesOf(runs: ModelRun[]): Series {
  return { data: runs.map(({ rate }) => asShown(rate.median)), ranges: runs.map(({ rate }) => [rate.min, rate.max]) };
}

function throughput(runs: ModelRun[]): Chart {
  const axis = { beginAtZero: true, ...titled('requests served per second') };
  const loads = groupBy(runs, describePoint);
  const ranked = loads[loads.length - 1].sort((a, b) => b.rate.median - a.rate.median);
  const rates = showList(ranked.map((run) => `${labelOf(run)} ${showNumber(run.rate.median)}`));
  if (loads.length > 1) {
    const labels = loads.map(([{ connections }]) => plural(connections ?? 0, 'connection'));
    const summary = `Requests a second on ${labels.at(-1)}, best first: ${rates}.`;
    return { title: 'Peak rate', summary, ...lineChart(labels, linesOf(runs, ratesOf), axis) };
  }
  const datasets = [{ ...ratesOf(runs), backgroundColor: runs.map(({ model }) => LOOKS[model][0]) }];
  const scales = { x: { ...axis, ticks: NUMBERS, ...boundsOf(datasets) }, y: { ...NAMES, grid: { display: false } } };
  const options = { ...COMMON, indexAxis: 'y', scales, plugins: { legend: { display: false } } } as const;
  return {
    title: capitalise(describePoint(runs[0])),
    summary: `Requests a second, best first: ${rates}.`,
    heightRem: Math.max(HEIGHT_REM, 4 + 1.5 * runs.length),
    config: { type: 'bar', data: { labels: runs.map(labelOf), datasets }, options },
  };
}

/** None if no request was timed. */
function latency(title: string, runs: ModelRun[], repeats: number, timingsOf: (run: ModelRun) => Timings): Chart[] {
  const percentilesOf = (run: ModelRun): Percentile[] =>
    timingsOf(run).percentiles.filter(({ percentile }) => isSampled(timingsOf(run), percentile, repeats));
  const datasets = linesOf(runs, ([run]) => ({
    data: percentilesOf(run).map(({ medianMs }) => asShown(medianMs)),
    ranges: percentilesOf(run).map(({ minMs, maxMs }) => [minMs, maxMs]),
  }));
  if (datasets.length === 0) return [];
  const labels = [...new Set(runs.flatMap(percentilesOf).map(({ percentile }) => `p${percentile}`))];
  const told =
    ['p99', 'p90']
      .map((label) => labels.indexOf(label))
      .find((at) => at >= 0 && datasets.every(({ data }) => at < data.length)) ?? 0;
  const ranked = [...datasets].sort((a, b) => a.data[told] - b.data[told]);
  const times = showList(ranked.map(({ label, data }) => `${label} ${showNumber(data[told])} ms`));
  const axis = { type: 'logarithmic', ...titled('milliseconds, log scale') };
  return [{ title, summary: `The ${labels[told]}, best first: ${times}.`, ...lineChart(labels, datasets, axis) }];
}

/** A chart for each route of a mix, since one of all requests would mostly show how common each is. */
function latencies(runs: ModelRun[], repeats: number): Chart[] {
  const title = capitalise(describePoint(runs[0]));
  const { paths } = runs[0];
  const routes = paths
    .map((route, index) => ({ ...route, index, timed: Math.max(...runs.map((run) => timedOf(run.paths[index]))) }))
    .filter((route) => route.timed > 0 && !isRare(route, repeats));
  if (paths.length < 2 || routes.length === 0) return latency(title, runs, repeats, (run) => run);
  const busiest = routes.sort((a, b) => b.timed - a.timed).slice(0, CHARTED_ROUTES);
  return busiest.flatMap(({ path, index }) =>
    latency(
      title.replace('Latency', () => `Latency of ${path}`),
      runs,
      repeats,
      (run) => run.paths[index],
    ),
  );
}

export function chartsOf({ results, options }: Report): Chart[] {
  const runs = runsOf(results);
  if (runs.length === 0) return [];
  const [paced, peaks] = [true, false].map((open) => runs.filter(({ loop }) => (loop === 'open') === open));
  return [throughput(peaks), ...groupBy(paced, describePoint).flatMap((some) => latencies(some, options.repeats))];
}
