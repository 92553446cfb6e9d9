import type { NativeStage } from '../bridge/engine.js';
import type { Descriptors, Manifest } from '../runtime/messages.js';

export type WorkerEnds = Pick<Descriptors, 'inbox' | 'channel'> & { listeners: number[] };

/** Joins workers to the network. Workers are named by their blocks of counters. */
export interface Loops {
  /** Whether each worker has a loop, which it stops by itself when told to. */
  readonly ownLoops: boolean;
  /** What a worker is started with. */
  open(block: number, workerId: number): WorkerEnds;
  /** Before the first worker of a version of the app is attached. */
  configure(manifest: Manifest, stages: NativeStage[]): void;
  /** Gives a worker work. */
  attach(block: number, stage: number): void;
  /** Gives it no new work. */
  retire(block: number): void;
  /** Ends the connections that keep a retiring worker. */
  dismiss(block: number): void;
  /** The worker has died, or is being terminated. */
  detach(block: number): void;
  /** The worker has ended. */
  release(block: number): void;
  /** Stops accepting. */
  stop(): void;
  close(): void;
}
