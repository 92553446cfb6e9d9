// Reduces repeated measurements to the figures of a report.
import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import { addOutcomes, percentileMs, type Counts } from './load.js';
import type { Sample } from './measure.js';
import type { Figures, Point, Run, Spread } from './report.js';

const PERCENTILES = [50, 75, 90, 95, 98, 99, 99.5, 99.9];
/** A client this busy could have sent little more, whatever the server. */
const CLIENT_LIMIT = 0.9;

const tidy = (value: number): number => Number(value.toPrecision(6));

/** Null if no value is a number. */
export function spreadOf(values: number[]): Spread | null {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  if (sorted.length === 0) return null;
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  return { median: tidy(median), min: tidy(sorted[0]), max: tidy(sorted[sorted.length - 1]) };
}

function figuresOf(samples: Counts[]): Figures {
  const at = (percentile: number): Spread | null =>
    spreadOf(samples.map((each) => percentileMs(each.latency, percentile)));
  const sum = (key: keyof Counts & keyof Figures): number =>
    samples.reduce((total, each) => total + Number(each[key]), 0);
  return {
    rate: spreadOf(samples.map(({ rate }) => rate)) as Spread,
    p50Ms: at(50),
    p90Ms: at(90),
    p99Ms: at(99),
    p999Ms: at(99.9),
    served: sum('served'),
    refusals: sum('refusals'),
    errors: sum('errors'),
    resent: sum('resent'),
    outcomes: addOutcomes(samples.map(({ outcomes }) => outcomes)),
  };
}

/** `samples` is not empty. */
export function summarise(point: Point, workers: number | null, samples: Sample[], paths: string[]): Run {
  const pooled = createHistogram();
  for (const { latency } of samples) pooled.add(latency as RecordableHistogram);
  const clientBusy = spreadOf(samples.map((sample) => sample.clientBusy ?? NaN))?.median ?? null;
  return {
    ...point,
    workers,
    ...figuresOf(samples),
    cpuUs: spreadOf(samples.map(({ cpuUs }) => cpuUs)),
    memoryBytes: spreadOf(samples.map(({ memoryBytes }) => memoryBytes)) as Spread,
    stalls: samples.reduce((total, { stalls }) => total + stalls, 0),
    clientBusy,
    clientLimited: clientBusy !== null && clientBusy >= CLIENT_LIMIT,
    percentiles: (pooled.count > 0 ? PERCENTILES : []).map((percentile) => ({
      percentile,
      ms: tidy(percentileMs(pooled, percentile)),
    })),
    paths: paths.map((path, index) => ({ path, ...figuresOf(samples.map(({ parts }) => parts[index])) })),
  };
}
