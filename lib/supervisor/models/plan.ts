import type { ServeOptions } from '../../types/options.js';

/** Where a server's three tasks run: accepting, network IO, and the app's work. That is all that a model is. */
export interface Plan {
  /** Each loop from a listener of its own, or one native thread that hands sockets to the loops. */
  accept: 'listeners' | 'acceptor';
  /** A loop on each worker's thread, or one for all on a native thread. */
  io: 'worker' | 'thread';
  isolation: 'thread' | 'process';
  /** With `lockStep`, the most that are started. */
  workers: number;
  /** A worker serves one connection at a time, and is started when one is needed. */
  lockStep: boolean;
  /** Stages have workers of their own. */
  stagePools: boolean;
  /** Workers that the loops share, for heavy requests. Where it `learns` which those are, one more takes new routes. */
  pool?: { workers: number; learns: boolean };
}

type Wishes = Pick<ServeOptions, 'workers' | 'isolation' | 'accept'>;

interface Machine {
  cpus: number;
  /** Whether the kernel would spread connections over several listeners on this address. */
  balancesListeners: boolean;
}

export const poolSizeOf = ({ pool }: Plan): number => (pool ? pool.workers + Number(pool.learns) : 0);

/** It follows the wishes that it can. Whoever asks compares the rest. */
export type Planner = (wishes: Wishes, machine: Machine) => Plan;
