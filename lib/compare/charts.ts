// A report's charts, as configurations for Chart.js. They are plain data, so the page needs little code of its own.
import type { ChartConfiguration, ChartDataset } from 'chart.js' with { 'resolution-mode': 'import' };
import { isRare } from './coverage.js';
import { countOf } from './criteria.js';
import { describePoint, groupBy, labelOf, plural, runsOf, type ModelRun } from './format.js';
import type { Entry, Percentile, Report } from './report.js';

/** From the best repeat to the worst. The page draws them. */
type Range = [low: number, high: number];
type Series = { data: number[]; ranges: Range[] };
type Dataset = ChartDataset<'bar' | 'line', number[]> & Series;

export interface Chart {
  title: string;
  config: ChartConfiguration<'bar' | 'line', number[], string>;
}

/** Okabe and Ito's, which stay apart for colour-blind readers, and grey for the baseline. */
const COLOURS: Record<Entry | 'auto', string> = {
  node: '#7a828e',
  mp: '#cc79a7',
  sped: '#e69f00',
  symped: '#d55e00',
  amped: '#0072b2',
  seda: '#56b4e9',
  auto: '#009e73',
};
/** A mix may have dozens. The tables have them all. */
const CHARTED_ROUTES = 6;

const COMMON = { animation: false, maintainAspectRatio: false } as const;
const LEGEND = { legend: { position: 'bottom', labels: { boxWidth: 24, boxHeight: 2 } } } as const;
const titled = (text: string): { title: { display: true; text: string } } => ({ title: { display: true, text } });

/** Chart.js fits an axis to the data alone. */
function boundsOf(datasets: Series[]): { suggestedMin: number; suggestedMax: number } {
  const ends = datasets.flatMap(({ ranges }) => ranges.flat());
  return { suggestedMin: Math.min(...ends), suggestedMax: Math.max(...ends) };
}

/**
 * One line for each entrant. A model's further numbers of workers are told apart by their dashes. Two names for one
 * server share a line, whose range takes in both: the gap between them is noise.
 */
function linesOf(all: ModelRun[], seriesOf: (runs: ModelRun[]) => Series): Dataset[] {
  const entrants = groupBy(all, labelOf);
  const isAlias = ([alias]: ModelRun[], [of]: ModelRun[]): boolean =>
    alias.sameAs === of.model && alias.workers === of.workers;
  const lines = entrants.filter((runs) => !entrants.some((other) => isAlias(runs, other)));
  return lines.map((runs, index) => {
    const { model } = runs[0];
    const nth = index - lines.findIndex(([first]) => first.model === model);
    const names = [runs, ...entrants.filter((other) => isAlias(other, runs))];
    const series = names.map(seriesOf);
    const ranges = series[0].ranges.map((_, at): Range => {
      const ends = series.flatMap((each) => each.ranges[at] ?? []);
      return [Math.min(...ends), Math.max(...ends)];
    });
    return {
      label: names.map(([first]) => labelOf(first)).join(' = '),
      data: series[0].data,
      ranges,
      borderColor: COLOURS[model],
      backgroundColor: COLOURS[model],
      borderWidth: 2,
      borderDash: nth > 0 ? [2 * nth, 3] : [],
    };
  });
}

function ratesOf(runs: ModelRun[]): Series {
  return { data: runs.map(({ rate }) => rate.median), ranges: runs.map(({ rate }) => [rate.min, rate.max]) };
}

function throughput(runs: ModelRun[]): Chart {
  const y = { beginAtZero: true, ...boundsOf([ratesOf(runs)]), ...titled('requests served per second') };
  const loads = groupBy(runs, describePoint);
  if (loads.length > 1) {
    const labels = loads.map(([{ connections }]) => plural(connections ?? 0, 'connection'));
    const data = { labels, datasets: linesOf(runs, ratesOf) };
    return {
      title: 'Peak rate',
      config: { type: 'line', data, options: { ...COMMON, scales: { y }, plugins: LEGEND } },
    };
  }
  const datasets = [{ ...ratesOf(runs), backgroundColor: runs.map(({ model }) => COLOURS[model]) }];
  const options = {
    ...COMMON,
    scales: { x: { grid: { display: false } }, y },
    plugins: { legend: { display: false } },
  };
  return {
    title: describePoint(runs[0]),
    config: { type: 'bar', data: { labels: runs.map(labelOf), datasets }, options },
  };
}

function latency(title: string, runs: ModelRun[], percentilesOf: (run: ModelRun) => Percentile[]): Chart {
  const labels = [...new Set(runs.flatMap(percentilesOf).map(({ percentile }) => `p${percentile}`))];
  const datasets = linesOf(runs, ([run]) => ({
    data: percentilesOf(run).map(({ ms }) => ms),
    ranges: percentilesOf(run).map(({ ms, minMs = ms, maxMs = ms }) => [minMs, maxMs]),
  }));
  const axis = { type: 'logarithmic', ticks: { maxTicksLimit: 8 } } as const;
  const y = { ...axis, ...boundsOf(datasets), ...titled('milliseconds, log scale') };
  return {
    title,
    config: { type: 'line', data: { labels, datasets }, options: { ...COMMON, scales: { y }, plugins: LEGEND } },
  };
}

/** A chart for each route of a mix, since one of all requests would mostly show how common each is. */
function latencies(runs: ModelRun[], repeats: number): Chart[] {
  const [first] = runs;
  const routes = first.paths.flatMap((route, index) =>
    route.percentiles && !isRare(route, repeats) ? { ...route, index } : [],
  );
  if (first.paths.length < 2 || routes.length === 0) {
    return [latency(describePoint(first), runs, (run) => run.percentiles)];
  }
  const busiest = routes.sort((a, b) => countOf(b) - countOf(a)).slice(0, CHARTED_ROUTES);
  return busiest.map((route) => {
    const isSampled = ({ percentile }: Percentile): boolean =>
      percentile === 50 || countOf(route) * (100 - percentile) >= 100 * repeats;
    const percentilesOf = (run: ModelRun): Percentile[] => run.paths[route.index].percentiles?.filter(isSampled) ?? [];
    return latency(
      describePoint(first).replace('latency', () => `latency of ${route.path}`),
      runs,
      percentilesOf,
    );
  });
}

export function chartsOf({ results, options }: Report): Chart[] {
  const runs = runsOf(results);
  if (runs.length === 0) return [];
  const [paced, peaks] = [true, false].map((open) => runs.filter(({ loop }) => (loop === 'open') === open));
  return [throughput(peaks), ...groupBy(paced, describePoint).flatMap((some) => latencies(some, options.repeats))];
}
