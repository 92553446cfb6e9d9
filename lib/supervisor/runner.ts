import type { Ahead, FromWorker, ToWorker, WorkerSpec } from '../runtime/messages.js';

/** How long a worker that is terminated has to end. Then a process is killed, and a thread is given up on. */
export const LAST_RESORT_MS = 1000;

/** A running worker, whether it is a thread, a process or the calling thread. */
export interface Runner {
  readonly pid: number;
  send(message: ToWorker): void;
  /** Ends it without waiting for its work. `onExit` follows. */
  terminate(): void;
  /** How long it has been busy, in milliseconds from any start, if that is known. */
  activeMs?(): number | undefined;
}

interface RunnerEvents {
  onMessage(message: FromWorker): void;
  /**
   * Called once. `how` completes "The worker …". Only a thread or a process that exits has a `code`. A thread that has
   * been given up on may write to its counters until it is `gone`.
   */
  onExit(how: string, code?: number, gone?: Promise<void>): void;
}

export type StartRunner = (spec: WorkerSpec, events: RunnerEvents) => Runner;

/** A thread or a process that waits for its spec. */
export interface Spare {
  run: StartRunner;
  discard(): void;
}

/** With `ahead`, it loads all but the app meanwhile. `onEnd` is called if it ends, whether or not it has been run. */
export type Spawn = (ahead?: Ahead, onEnd?: () => void) => Spare;
