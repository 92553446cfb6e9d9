// The result of a comparison. `--json` writes it as it is, and docs/compare.md refers users to these types:
// fields may be added within a version, and none may be removed or given another meaning.
import type { Model } from '../../types/options.js';

/** A model, or the baseline: the same code on node:http. */
export type Entry = Model | 'node';
/** An app is served by `serve`, and a program is started by `run`. */
export type Subject = 'app' | 'program';

export interface Report {
  version: 1;
  /** An ISO time. */
  createdAt: string;
  /** As it was named. */
  app: string;
  machine: { cpu: string; cpus: number; memoryBytes: number; os: string; arch: string; node: string };
  options: ReportedOptions;
  results: ModelResult[];
  /** Null if every model failed. Only a guess if the `verdict` is `unsure`. */
  recommended: Model | null;
  recommendation: Recommendation | null;
}

/** Header values, bodies and commands are left out, since they may hold secrets and reports get passed around. */
export interface ReportedOptions {
  client: 'http' | 'tcp' | 'external';
  subject: Subject;
  models: Entry[];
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
  model: Entry;
  /** The model that this one comes down to, for this app. If both were asked for, they share one set of runs. */
  sameAs?: Model;
  /** The reason. */
  failed: string | null;
  runs: Run[];
}

/** Over the repeats. */
export interface Spread {
  median: number;
  min: number;
  max: number;
  /** In the order in which they were measured. */
  values: number[];
}

export interface Figures {
  /** Served per second. */
  rate: Spread;
  /** Null if nothing was timed. */
  p50Ms: Spread | null;
  p90Ms: Spread | null;
  p99Ms: Spread | null;
  p999Ms: Spread | null;
  maxMs: Spread | null;
  /** Counts are sums over the repeats. */
  served: number;
  refusals: number;
  errors: number;
  /** Sent again because the server closed an idle connection. */
  resent: number;
  /** Counts by status, or by kind of error. */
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
  /** The peak rate at which all routes of a mix kept up, which is judged in place of `rate`. Null for other loads. */
  mixRate: Spread | null;
  /** For each request served. */
  cpuUs: Spread | null;
  memoryBytes: Spread;
  /** Null for `node`, and for a program. */
  stalls: number | null;
  /** From 0 to 1. */
  clientBusy: number | null;
  /** Whether `clientBusy` is 0.9 or more. */
  clientLimited: boolean;
  percentiles: Percentile[];
  paths: ({ path: string; percentiles: Percentile[] } & Figures)[];
}

export interface Percentile {
  percentile: number;
  /** The median of the repeats. It is the figure that a report shows, and for the p99 it equals `p99Ms.median`. */
  medianMs: number;
  /** Of the best repeat, and of the worst. */
  minMs: number;
  maxMs: number;
  /** Of the requests of all repeats, taken as one sample. */
  ms: number;
}

export interface Contender {
  model: Entry;
  workers: number | null;
}

export interface Recommendation {
  model: Model;
  workers: number | null;
  reason: string;
  /** What did as well, within the noise. */
  ties: Contender[];
  notes: string[];
  /** With `unsure`, the model is only a guess, and `doubts` says why. */
  verdict: 'clear' | 'tied' | 'unsure';
  doubts: string[];
  /** Those of `ties` that vary so much that they may be well behind. */
  undecided: Contender[];
  /** Null where it is unknown, or had no bearing on the choice. */
  metSlowRequests: boolean | null;
}
