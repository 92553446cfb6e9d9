import type { FromWorker, ToWorker, WorkerSpec } from '../runtime/messages.js';

/** A running worker, whether it is a thread, a process or the calling thread. */
export interface Runner {
  readonly pid: number;
  send(message: ToWorker): void;
  /** Ends it without waiting for its work. `onExit` follows. */
  terminate(): void;
  /** How long it has been busy, in milliseconds. Only a thread can tell. */
  activeMs?(): number;
}

interface RunnerEvents {
  onMessage(message: FromWorker): void;
  /** Called once. `how` completes "The worker …". Only a thread or a process that exits has a `code`. */
  onExit(how: string, code?: number): void;
}

export type StartRunner = (spec: WorkerSpec, events: RunnerEvents) => Runner;
