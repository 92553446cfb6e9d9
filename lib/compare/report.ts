// The result of a comparison. `--json` writes it as it is, so a change here is a change to docs/compare.md:
// fields may be added within a version, and none may be removed or given another meaning.
import type { Model } from '../types/options.js';

export interface Report {
  version: 1;
  createdAt: string;
  app: string;
  machine: { cpu: string; cpus: number; memoryBytes: number; os: string; arch: string; node: string };
  options: ReportedOptions;
  results: ModelResult[];
  /** Null if every model failed. */
  recommended: Model | null;
  recommendation: Recommendation | null;
}

/** Header values, bodies and commands are left out, since they may hold secrets and reports get passed around. */
export interface ReportedOptions {
  client: 'http' | 'tcp' | 'external';
  models: Model[];
  workers: number[];
  connections: number[];
  rates: number[];
  pipeline: number;
  durationMs: number;
  warmUpMs: number;
  repeats: number;
  timeoutMs: number;
  clientThreads: number;
  method: string;
  paths: { path: string; weight: number }[];
  headerNames: string[];
  /** Of the body, or of the TCP message. */
  payloadBytes: number;
}

export interface ModelResult {
  model: Model;
  failed: string | null;
  runs: Run[];
}

/** Over the repeats. */
export interface Spread {
  median: number;
  min: number;
  max: number;
}

export interface Figures {
  /** Served per second. */
  rate: Spread;
  /** Null if nothing was timed. */
  p50Ms: Spread | null;
  p90Ms: Spread | null;
  p99Ms: Spread | null;
  p999Ms: Spread | null;
  /** These are sums over the repeats. */
  served: number;
  refusals: number;
  errors: number;
  resent: number;
  outcomes: Record<string, number>;
}

/** One load. */
export interface Point {
  loop: 'closed' | 'open' | 'external';
  connections: number | null;
  offeredRate: number | null;
}

/** One model, with one number of workers, under one load. */
export interface Run extends Point, Figures {
  /** Null for the model's default. */
  workers: number | null;
  cpuUs: Spread | null;
  memoryBytes: Spread;
  stalls: number;
  clientBusy: number | null;
  clientLimited: boolean;
  /** Of all the repeats together. */
  percentiles: { percentile: number; ms: number }[];
  paths: ({ path: string } & Figures)[];
}

export interface Recommendation {
  model: Model;
  workers: number | null;
  reason: string;
  /** What did as well, within the noise. */
  ties: { model: Model; workers: number | null }[];
  notes: string[];
}
