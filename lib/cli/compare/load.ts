// Drives a server with the native load generator. bench/ uses this too.
import { createHistogram, type Histogram, type RecordableHistogram } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Endpoint } from '../../bridge/host.js';
import { load, type ReplyFormat, type Tally } from '../../bridge/load.js';

export interface Traffic {
  /** Each as it goes on the wire. Weights are whole numbers. */
  requests: { name: string; weight: number; bytes: Uint8Array }[];
  format: ReplyFormat;
}

export interface LoadOptions {
  connections: number;
  durationMs: number;
  /** Requests per second, for an open loop. Default: a closed loop. */
  rate?: number;
  /** Requests then come independently of each other, and not at equal intervals. */
  poisson?: boolean;
  pipeline?: number;
  threads?: number;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Counts {
  /** Served per second, within the duration. */
  rate: number;
  /** Statuses below 400. */
  served: number;
  /** 429 and 503. */
  refusals: number;
  /** Other statuses, and requests without a reply. */
  errors: number;
  resent: number;
  outcomes: Tally['outcomes'];
  /** In nanoseconds, of the requests that were served or timed out. */
  latency: Histogram;
}

interface LoadResult extends Counts {
  /** In the order of the traffic's requests. */
  parts: Counts[];
  /** From 0 to 1, of the generator's busiest thread. */
  clientBusy: number;
}

const COLLECT_EVERY_MS = 25;

/** Spreads each request evenly over one period, so that one in 200 is exactly every 200th. */
function orderOf(requests: Traffic['requests']): Uint32Array {
  const slots = requests.flatMap(({ weight }, index) =>
    Array.from({ length: weight }, (_, turn) => ({ index, at: (turn + 0.5) / weight })),
  );
  return Uint32Array.from(
    slots.sort((a, b) => a.at - b.at),
    ({ index }) => index,
  );
}

export function addOutcomes(all: Tally['outcomes'][]): Tally['outcomes'] {
  const sum: Tally['outcomes'] = {};
  for (const [outcome, count] of all.flatMap((each) => Object.entries(each)))
    sum[outcome] = (sum[outcome] ?? 0) + count;
  return sum;
}

function countsOf(tallies: Tally[], latencies: RecordableHistogram[], durationMs: number): Counts {
  const outcomes = addOutcomes(tallies.map((tally) => tally.outcomes));
  const latency = createHistogram();
  for (const each of latencies) latency.add(each);
  const counts = { rate: 0, served: 0, refusals: 0, errors: 0, resent: 0, outcomes, latency };
  for (const { servedInTime, resent } of tallies) {
    counts.rate += (servedInTime * 1000) / durationMs;
    counts.resent += resent;
  }
  for (const [outcome, count] of Object.entries(outcomes)) {
    const status = Number(outcome);
    counts[status < 400 ? 'served' : status === 429 || status === 503 ? 'refusals' : 'errors'] += count;
  }
  return counts;
}

/** NaN if nothing was recorded. */
export function percentileMs(latency: Histogram, percentile: number): number {
  return latency.count > 0 ? latency.percentile(percentile) / 1e6 : NaN;
}

export async function runLoad(endpoint: Endpoint, traffic: Traffic, options: LoadOptions): Promise<LoadResult> {
  const { connections, durationMs, rate = 0, pipeline = 1, threads = 1, timeoutMs = 10_000, signal } = options;
  const latencies = traffic.requests.map(() => createHistogram());
  const run = load.start({
    endpoint,
    requests: traffic.requests.map(({ bytes }) => bytes),
    order: orderOf(traffic.requests),
    format: traffic.format,
    threads: Math.min(threads, connections),
    connections,
    pipeline,
    rate,
    poisson: options.poisson ?? false,
    durationMs,
    timeoutMs,
  });
  try {
    for (let done = false; !done;) {
      await sleep(COLLECT_EVERY_MS, undefined, { signal });
      done = load.done(run);
      for (const [index, values] of load.takeLatencies(run).entries()) {
        for (let i = 0; i < values.length; i++) latencies[index].record(values[i]);
      }
    }
    const { tallies, busyShare } = load.finish(run);
    return {
      ...countsOf(tallies, latencies, durationMs),
      parts: tallies.map((tally, index) => countsOf([tally], [latencies[index]], durationMs)),
      clientBusy: busyShare,
    };
  } finally {
    load.release(run);
  }
}
