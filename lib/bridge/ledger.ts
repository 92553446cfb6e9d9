// How a supervised process's connections outlive it: see native/run/ledger.h.
import { nativePart } from './addon.js';

/** As in native/run/exchanges.h. */
export const enum Standing {
  Idle,
  Started,
  Over,
  Unframed,
}

/** A connection that a process has handed on, or had when it died. The descriptor is the caller's. */
export interface LeftConnection {
  fd: number;
  standing: Standing;
}

interface Keeper {
  /** `ended` says that the process has died, and that nothing more will come. */
  takeNews(): { left: LeftConnection[]; ended: boolean; timedOut: boolean };
}

interface Ledger {
  /** In the supervised process, before it opens a port. */
  open(socket: number): void;
  /** From any of its threads: it is about to be killed for `timeouts.handlerMs`. */
  markTimedOut(): void;
  /** In the supervisor. It takes over the other end of that socket. */
  keep(socket: number, onNews: () => void): Keeper;
  /** Whether a connection was accepted from that listening socket. */
  cameFrom(fd: number, listener: number): boolean;
}

export const ledger = nativePart<Ledger>('ledger');
