// What a supervisor and a worker tell each other. None of it is on a request's path.
import type { ChannelEnd, LoopConfig, LoopManifest } from '../bridge/engine.js';
import type { TlsSettings } from '../bridge/tls.js';
import type { TlsDefaults } from './tls/defaults.js';
import type { PackedError } from '../errors.js';
import type { InitContext } from '../types/app.js';
import type { BrokerOptions, BrokerTlsOptions } from '../types/broker.js';
import type { CompressOptions, Limits, Timeouts } from '../types/options.js';
import type { RouteMove, Stall } from '../types/server.js';

/** Threads share these by number. A process gets duplicates, under other numbers. */
export interface Descriptors {
  counters: number;
  /** -1 if the worker has no loop of its own. */
  inbox: number;
  /** To the loop, if that is not the worker's own. */
  channel?: ChannelEnd;
  /** Further shared memory, by what it is for. */
  named: Record<string, number>;
}

export interface WorkerSpec {
  /** A file URL. Empty for an app that was given directly. */
  app: string;
  context: InitContext;
  limits: Required<Limits>;
  /** As the user gave them, where the default depends on the app. */
  timeouts: Required<Omit<Timeouts, 'idleMs'>> & Pick<Timeouts, 'idleMs'>;
  accessLog: LoopConfig['accessLog'];
  compress?: Required<CompressOptions> & { issuesKeys: boolean };
  placement: LoopConfig['placement'];
  responders?: LoopConfig['responders'];
  descriptors: Descriptors;
  /** Of counters. It names this worker for as long as it lives. */
  block: number;
  lockStep: boolean;
  proxyProtocol: boolean;
  http2: boolean;
  /** -1 for any. */
  cpu: number;
  /** Where the worker writes its CPU profile, if it makes one. */
  profileDir: string | undefined;
  /** Under `watch`, the file in which the worker lists what it loads. */
  watchList?: string;
  /** Whether it is to say what it has loaded. */
  listsModules: boolean;
  oldModules?: OldModules;
  /** Set for a worker that joins its loop to the broker, in place of running the app. */
  relay?: RelaySpec;
}

export interface BrokerSettings {
  /** Each as host:port, which may be shown. */
  servers: string[];
  prefix: string;
  timeoutMs: number;
  credentials: Pick<BrokerOptions, 'user' | 'pass' | 'token' | 'nkey' | 'credsFile'>;
  tls: BrokerTlsOptions | undefined;
}

export interface RelaySpec {
  broker: BrokerSettings;
  /** A front and a node work together only if theirs is the same. Empty if a prefix names the app. */
  app: string;
  /** On a node: the stages that it takes jobs for. */
  runs: string[];
  /** On a front: the stage whose jobs it offers. */
  offers: StageSettings | undefined;
}

/** What a worker has loaded by the end of `init`. */
export interface ModuleList {
  /** By path: the names that a CommonJS module exports, or undefined for an ES module. */
  exports: Map<string, string[] | undefined>;
  /** The path that each `require` has led to. */
  required: Map<string, string>;
}

/** The modules of a release that have changed on disk since it started, as they were. */
export interface OldModules extends Pick<ModuleList, 'required'> {
  files: Map<string, { source: string; exports: string[] | undefined }>;
  /** The text of each package.json and tsconfig.json above those files, by path. */
  configs: Map<string, { source: string; changed: boolean }>;
}

/** What a worker that is started ahead of need knows. Its spec is a later message. */
export interface Ahead {
  app: string;
  watchList: string;
}

/** A lock-step worker holds up nobody else, so it may block. */
export const reportsStalls = ({ lockStep, timeouts }: WorkerSpec): boolean => !lockStep && timeouts.stallMs > 0;

export interface StageSettings {
  min: number;
  /** Undefined stands for the usable CPUs. */
  max: number | undefined;
  /** Whether the app has said how many workers it wants. */
  sized: boolean;
  queue: number;
  /** 0 is off. */
  targetP90Ms: number;
}

export interface ScheduleSettings {
  name: string;
  cron: string;
  timezone: string | undefined;
  /** 0 is off. */
  timeoutMs: number;
}

/** Runs an entry of the schedule, which was due `at` that time. */
export interface Tick {
  type: 'tick';
  name: string;
  at: number;
}

/** What the supervisor needs to know of an app. */
export interface Manifest extends Omit<LoopManifest, 'stages'> {
  stages: Record<string, StageSettings>;
  schedule: ScheduleSettings[];
  /** Those of node:tls, as the app has left them. */
  tlsDefaults?: TlsDefaults;
}

/** What is known once all of a generation's workers have loaded. */
export interface Start {
  /** The loop's numbers for those that have workers of their own. */
  stages: Record<string, number>;
  /** For a worker's own loop. */
  tls: TlsSettings | undefined;
}

export type ToWorker =
  /** The listeners come no sooner, or a worker that is slow to load would keep the port of a closed server open. */
  | ({ type: 'start'; listeners: number[] } & Start)
  | Tick
  /** To a loop and a worker of its pool, each with its end. `block` names that way between them. */
  | { type: 'join'; block: number; trial: boolean; channel: ChannelEnd }
  /** To the loop, that the worker is to get no new work; and to either, that the other has gone. */
  | { type: 'retire' | 'part'; block: number }
  /** `idle` says that the supervisor has never given this worker work. */
  | { type: 'stop'; closing: boolean; idle: boolean }
  /** Its time is up. It cuts off the work that is left, and only cleans up. */
  | { type: 'cut' };

export type FromWorker =
  /** The app has loaded. */
  | { type: 'ready'; manifest: Manifest }
  | { type: 'modules'; list: ModuleList }
  | { type: 'started' }
  | { type: 'joined' | 'parted'; block: number }
  | ({ type: 'route' } & RouteMove)
  | { type: 'ran'; name: string; error: PackedError | undefined }
  /** `again` says that this stall has been reported before, while it lasted. */
  | { type: 'stall'; stall: Stall; again: boolean }
  /** The worker is about to end, with this error. */
  | { type: 'failed'; error: PackedError }
  /** The worker must be replaced. If it is `stuck`, it cannot finish its work first. */
  | { type: 'unfit'; error: PackedError; stuck: boolean };

const HTTP_IDLE_MS = 75_000;

export function loopConfig(
  {
    limits,
    timeouts,
    proxyProtocol,
    http2,
    accessLog,
    placement,
    responders,
    compress,
  }: Pick<
    WorkerSpec,
    'limits' | 'timeouts' | 'proxyProtocol' | 'http2' | 'accessLog' | 'placement' | 'responders' | 'compress'
  >,
  { tcp }: Manifest,
  rest: Omit<LoopConfig, 'limits' | 'timeouts' | 'proxyProtocol'>,
): LoopConfig {
  return {
    ...rest,
    proxyProtocol,
    nghttp2: http2 && !tcp ? process.versions.nghttp2 : undefined,
    accessLog,
    placement: tcp ? undefined : placement,
    responders,
    compress,
    limits,
    timeouts: { ...timeouts, idleMs: timeouts.idleMs ?? (tcp ? 0 : HTTP_IDLE_MS) },
  };
}
