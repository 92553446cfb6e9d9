// The addon's loops, as native/binding/ports.cc and threads.cc export them.
import type { Limits, Timeouts } from '../types/options.js';
import { nativePart } from './addon.js';
import type { LogSettings } from './io.js';
import type { TlsSettings } from './tls.js';

export interface LoopConfig {
  limits: Required<Limits>;
  timeouts: Required<Timeouts>;
  /** Of counters. */
  block: number;
  listeners: number[];
  /** A socket to the acceptor, or -1. */
  inbox: number;
  lockStep: boolean;
  /** Includes the BusDescriptors. */
  named: Record<string, number>;
  proxyProtocol: boolean;
  /** The version of the library, for a loop that serves HTTP/2. */
  nghttp2?: string;
  accessLog?: LogSettings;
  /** For a loop that shares a pool. */
  placement?: { learns: boolean; pins: Pin[] };
  /** For a loop with several workers. */
  sticky?: StickyKey;
  responders?: Responders;
  /** For files and the cache. */
  compress?: { encodings: readonly string[]; minBytes: number };
}

/** What answers requests in the loop: see native/http/responder.h. */
export interface Responders {
  files?: {
    folders: { path: string; root: string }[];
    types: { extension: string; name: string; compressible: boolean }[];
  };
  cache?: { sizeBytes: number; itemBytes: number };
}

/** See native/codec/sticky_key.h. */
export interface StickyKey {
  kind: number;
  name: string;
  ofProgram?: boolean;
}

export interface Pin {
  /** Empty for any. */
  method: string;
  path: string;
  offloaded: boolean;
}

export interface NativeRoute {
  /** Empty for any. */
  method: string;
  path: string;
  /** A reply that the loop sends by itself. */
  fixed?: { status: number; type: number; headers: Uint8Array; body: Uint8Array };
  skipBefore?: boolean;
}

export interface NativeFraming {
  delimiter: Uint8Array;
  dropsCr: boolean;
  prefixBytes: number;
  littleEndian: boolean;
}

export interface NativeStage {
  index: number;
  block: number;
  queue: number;
  targetP90Ms: number;
  relay: boolean;
}

export interface LoopManifest {
  routes: NativeRoute[];
  tcp: (NativeFraming & { stateless: boolean }) | undefined;
  websocket: boolean;
  /** The app has a `before`, which a file or a hit of the cache must get through. */
  guarded?: boolean;
  /** See native/core/config.h. */
  takeOver?: { upgrade: boolean; connect: boolean; refused?: boolean; outlastsClose?: boolean };
  /** In place of the configuration's. */
  waits?: { headMs: number; idleMs: number };
  /** Only of a node:http listener. */
  listener?: Record<'checksContinue' | 'checksExpectation' | 'hearsConnections' | 'hearsErrors', boolean>;
  stages: NativeStage[];
  tls?: TlsSettings;
}

/** What a port's `drain` returns. */
export const Drained = { Empty: 0, More: 1, Held: 2 } as const;

export interface Port {
  readonly memory: ArrayBuffer;
  /**
   * Has the loop look at what was written. A remote one is woken. A local one empties the ring, and returns how much of
   * `lent` an Offer has sent.
   */
  flush(lent?: Uint8Array): number | undefined;
  close(): void;
}

export interface LocalPort extends Port {
  start(config: LoopConfig, manifest: LoopManifest): void;
  stop(closing: boolean): void;
  /** These are for the workers of a shared pool, one of which is for routes on `trial`. */
  attach(block: number, trial: boolean, channel: ChannelEnd): void;
  retire(block: number): void;
  detach(block: number): void;
}

export interface RemotePort extends Port {
  /** From then on it does not keep the process alive. */
  unref(): void;
}

/** The descriptors from which a loop or a worker, in any thread or process, opens its end of a channel. */
export interface ChannelEnd {
  memory: number;
  bell: number;
  rope: number;
}

export interface Channel {
  loopEnd: ChannelEnd;
  workerEnd: ChannelEnd;
  /** Closes these descriptors. An end that has been opened has its own. */
  close(): void;
}

/** Workers are named by their blocks of counters. Each call returns once the loop has done it. */
export interface LoopThread {
  reconfigure(manifest: LoopManifest): void;
  attach(block: number, stage: number, channel: ChannelEnd): void;
  retire(block: number): void;
  dismiss(block: number): void;
  detach(block: number): void;
  stop(): void;
  unref(): void;
  close(): void;
}

export interface Acceptor {
  /** Returns the loop's inbox. `set` is its place in `loopListeners`. */
  add(block: number, set: number): number;
  setActive(block: number, active: boolean): void;
  remove(block: number): void;
  setFull(full: boolean): void;
  stopListening(): void;
  freeForMs(block: number): number;
  /** Free lock-step loops, less the connections that wait for one. */
  surplus(): number;
  /** From then on it does not keep the process alive. */
  unref(): void;
  close(): void;
}

interface Ports {
  openLocal(drain: () => number, counters: number, block: number): LocalPort;
  /** From any thread of its process: answers the clients of a local port, if it is open, and closes its sockets. */
  abandon(counters: number, block: number): void;
  createChannel(): Channel;
  openRemote(drain: () => number, counters: number, block: number, channel: ChannelEnd): RemotePort;
}

interface Threads {
  /** A `cpu` of -1 leaves the thread unpinned. */
  startLoop(config: LoopConfig, counters: number, manifest: LoopManifest, cpu: number): LoopThread;
  startAcceptor(
    listeners: number[],
    counters: number,
    lockStep: boolean,
    spares: number,
    onDemand: () => void,
    loopListeners: number[][],
  ): Acceptor;
}

export const ports = nativePart<Ports>('ports');
export const threads = nativePart<Threads>('threads');
