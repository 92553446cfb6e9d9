// What `pentaloop run` is given, and what it makes of that.
import type { Pin } from '../bridge/engine.js';
import type { Model, ServeOptions } from '../types/options.js';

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
  model: Model;
  /** The copies from this one on take the offloaded requests. */
  firstExtra: number;
  /** Under `auto`, the one that takes routes on trial. */
  trialCopy?: number;
  pins: Pin[];
  /** How many offloaded requests of one copy may wait. */
  queueLimit: number;
}
