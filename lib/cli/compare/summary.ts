// Reduces repeated measurements to the figures of a report.
import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import { addOutcomes, percentileMs, type Counts } from './load.js';
import type { Sample } from './measure.js';
import type { Figures, Percentile, Point, Run, Spread } from './report.js';
import { spreadOf, tidy } from './statistics.js';

const PERCENTILES = [50, 75, 90, 95, 98, 99, 99.5, 99.9];
/** A client this busy could have sent little more, whatever the server. */
const CLIENT_LIMIT = 0.9;

function percentilesOf(samples: Counts[]): Percentile[] {
  const pooled = createHistogram();
  for (const { latency } of samples) pooled.add(latency as RecordableHistogram);
  return (pooled.count > 0 ? PERCENTILES : []).map((percentile) => {
    const { median, min, max } = spreadOf(samples.map(({ latency }) => percentileMs(latency, percentile))) as Spread;
    return { percentile, medianMs: median, minMs: min, maxMs: max, ms: tidy(percentileMs(pooled, percentile)) };
  });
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
    maxMs: at(100),
    served: sum('served'),
    refusals: sum('refusals'),
    errors: sum('errors'),
    resent: sum('resent'),
    outcomes: addOutcomes(samples.map(({ outcomes }) => outcomes)),
  };
}

/**
 * A model that lets quick requests pass slow ones serves the quick share of the mix at once, while the slow share piles
 * up on the connections and is answered after the end. That cannot last, so the route that lags most sets the rate.
 */
export function mixRateOf({ rate, served, parts }: Sample, durationMs: number): number {
  const seconds = durationMs / 1000;
  // One more, since any route may have a request under way at the end.
  const shares = parts.filter((part) => part.served > 0).map((part) => (part.rate * seconds + 1) / part.served);
  return Math.min(rate, ...shares.map((inTime) => (inTime * served) / seconds));
}

/** `samples` is not empty. */
export function summarise(
  point: Point,
  workers: number | null,
  samples: Sample[],
  paths: string[],
  durationMs: number,
): Run {
  const clientBusy = spreadOf(samples.map((sample) => sample.clientBusy ?? NaN))?.median ?? null;
  return {
    ...point,
    workers,
    ...figuresOf(samples),
    mixRate:
      point.loop === 'closed' && paths.length > 1 ? spreadOf(samples.map((each) => mixRateOf(each, durationMs))) : null,
    cpuUs: spreadOf(samples.map(({ cpuUs }) => cpuUs)),
    memoryBytes: spreadOf(samples.map(({ memoryBytes }) => memoryBytes)) as Spread,
    stalls: samples[0].stalls === null ? null : samples.reduce((total, { stalls }) => total + Number(stalls), 0),
    clientBusy,
    clientLimited: clientBusy !== null && clientBusy >= CLIENT_LIMIT,
    percentiles: percentilesOf(samples),
    paths: paths.map((path, index) => {
      const parts = samples.map((sample) => sample.parts[index]);
      return { path, ...figuresOf(parts), percentiles: percentilesOf(parts) };
    }),
  };
}
