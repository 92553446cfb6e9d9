// A report's charts, as configurations for Chart.js. They are plain data, so the page needs no code of its own.
import type { ChartConfiguration } from 'chart.js' with { 'resolution-mode': 'import' };
import type { Model } from '../types/options.js';
import { describePoint, groupBy, labelOf, plural, runsOf, type ModelRun } from './format.js';
import type { Report } from './report.js';

export interface Chart {
  title: string;
  config: ChartConfiguration<'bar' | 'line', (number | null)[], string>;
}

/** Okabe and Ito's, which stay apart for colour-blind readers. */
const COLOURS: Record<Model, string> = {
  mp: '#cc79a7',
  sped: '#e69f00',
  symped: '#d55e00',
  amped: '#0072b2',
  seda: '#009e73',
};

const COMMON = { animation: false, maintainAspectRatio: false } as const;
const LEGEND = { legend: { position: 'bottom', labels: { boxWidth: 24, boxHeight: 2 } } } as const;
const titled = (text: string): { title: { display: true; text: string } } => ({ title: { display: true, text } });

/** One line for each list of runs. A model's further numbers of workers are told apart by their dashes. */
function linesOf(
  lines: ModelRun[][],
  dataOf: (runs: ModelRun[]) => (number | null)[],
): Chart['config']['data']['datasets'] {
  return lines.map((runs, index) => {
    const { model } = runs[0];
    const nth = index - lines.findIndex(([first]) => first.model === model);
    const colours = { borderColor: COLOURS[model], backgroundColor: COLOURS[model] };
    return {
      label: labelOf(runs[0]),
      data: dataOf(runs),
      ...colours,
      borderWidth: 2,
      borderDash: nth > 0 ? [2 * nth, 3] : [],
    };
  });
}

function throughput(runs: ModelRun[]): Chart {
  const y = { beginAtZero: true, ...titled('requests served per second') };
  const loads = groupBy(runs, describePoint);
  const ratesOf = (some: ModelRun[]): number[] => some.map(({ rate }) => rate.median);
  if (loads.length > 1) {
    const labels = loads.map(([{ connections }]) => plural(connections ?? 0, 'connection'));
    const data = { labels, datasets: linesOf(groupBy(runs, labelOf), ratesOf) };
    return {
      title: 'Peak rate',
      config: { type: 'line', data, options: { ...COMMON, scales: { y }, plugins: LEGEND } },
    };
  }
  const datasets = [{ data: ratesOf(runs), backgroundColor: runs.map(({ model }) => COLOURS[model]) }];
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

function latency(runs: ModelRun[]): Chart {
  const labels = [...new Set(runs.flatMap((run) => run.percentiles.map(({ percentile }) => `p${percentile}`)))];
  const datasets = linesOf(groupBy(runs, labelOf), ([run]) => run.percentiles.map(({ ms }) => ms));
  const y = { type: 'logarithmic', ticks: { maxTicksLimit: 8 }, ...titled('milliseconds, log scale') } as const;
  return {
    title: describePoint(runs[0]),
    config: { type: 'line', data: { labels, datasets }, options: { ...COMMON, scales: { y }, plugins: LEGEND } },
  };
}

export function chartsOf(report: Report): Chart[] {
  const runs = runsOf(report.results);
  const [paced, peaks] = [true, false].map((open) => runs.filter(({ loop }) => (loop === 'open') === open));
  return runs.length === 0 ? [] : [throughput(peaks), ...groupBy(paced, describePoint).map(latency)];
}
