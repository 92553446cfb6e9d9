// What `pentaloop run` is given, and what it makes of that.
import type { Pin } from '../bridge/engine.js';
import type * as Profile from '../monitoring/profile.js';
import { DEFAULT_LIMITS, DEFAULT_TIMEOUTS } from '../rules.js';
import type { Model, ServeOptions } from '../types/options.js';
import { resolveEntry } from './entry.js';

/** The table of options says which of them `run` takes. */
export type RunOptions = Partial<ServeOptions>;

/** What every copy is told. */
export interface Program {
  /** An absolute path. */
  script: string;
  args: string[];
  options: RunOptions;
  stallMs: number;
  graceMs: number;
  profileDir: string | undefined;
  /** Under `watch`, the file in which each copy lists what it loads. */
  watchList: string | undefined;
  /** Whether a supervisor has started it, as under `supervise` and `watch`. */
  supervised?: boolean;
  supervisorPid?: number;
  /** Node's flags, for a supervisor to give to each release. */
  flags?: string[];
  /** If a launcher such as npm has started it, the process of the command. */
  standIn?: number;
  /** If the first copy is a worker of node:cluster, its id. */
  clusterId?: number;
  model: Model;
  /** Whether any server may be in managed mode. */
  managed?: boolean;
  /** The copies from this one on take the offloaded requests. */
  firstExtra: number;
  /** Under `auto`, the one that takes routes on trial. */
  trialCopy?: number;
  pins: Pin[];
  /** How many offloaded requests of one copy may wait. */
  queueLimit: number;
}

// eslint-disable-next-line @typescript-eslint/no-require-imports -- seldom needed, and then at once
const profile = (): typeof Profile => require('../monitoring/profile.js') as typeof Profile;

export function programOf(options: RunOptions, script: string, args: string[]): Program {
  return {
    script: resolveEntry(script),
    args,
    options,
    stallMs: options.timeouts?.stallMs ?? DEFAULT_TIMEOUTS.stallMs,
    graceMs: options.timeouts?.graceMs ?? DEFAULT_TIMEOUTS.graceMs,
    profileDir: options.cpuProf ? profile().profileDirOf(options.cpuProf) : undefined,
    watchList: undefined,
    model: options.model ?? 'sped',
    firstExtra: 1,
    pins: [],
    queueLimit: options.limits?.queue ?? DEFAULT_LIMITS.queue,
  };
}
