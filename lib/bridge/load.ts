import { nativePart } from './addon.js';
import type { Endpoint } from './host.js';

/** Where a reply ends. A TCP reply equal to `refusal`, framing included, gets the status 503; any other 200. */
export type ReplyFormat = { refusal?: Uint8Array } & (
  | { kind: 'http' | 'head' | 'read' }
  | { kind: 'delimited'; delimiter: Uint8Array }
  | { kind: 'prefixed'; sizeBytes: number; littleEndian: boolean }
  | { kind: 'fixed'; sizeBytes: number }
);

interface NativePlan {
  endpoint: Endpoint;
  requests: Uint8Array[];
  /** Indices of requests, gone through again and again. */
  order: Uint32Array;
  format: ReplyFormat;
  threads: number;
  connections: number;
  pipeline: number;
  /** 0 for a closed loop. */
  rate: number;
  poisson: boolean;
  durationMs: number;
  timeoutMs: number;
}

export interface Tally {
  /** By status, or by failure: `connect`, `closed`, `malformed`, `timeout`, `unsent`. */
  outcomes: Record<string, number>;
  /** Statuses below 400 that came before the duration ran out. */
  servedInTime: number;
  /** Requests sent again because the server closed an idle connection under them. */
  resent: number;
}

declare const runBrand: unique symbol;
type Run = { readonly [runBrand]: true };

interface Load {
  start(plan: NativePlan): Run;
  done(run: Run): boolean;
  /** For each request, the nanoseconds gathered since the last call. */
  takeLatencies(run: Run): Float64Array[];
  finish(run: Run): { tallies: Tally[]; busyShare: number };
  /** Cancels the run if it is still going, and closes its connections. */
  release(run: Run): void;
}

export const load = nativePart<Load>('load');
