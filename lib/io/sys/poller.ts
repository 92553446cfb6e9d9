import { sys } from '../../bridge/sys.js';
import { checkObject } from './checks.js';

/** Bits that say what to wait for, and what has happened. */
export const Events: {
  readonly READABLE: number;
  readonly WRITABLE: number;
  /** Reported only: the peer has finished sending. Data may still be unread. */
  readonly EOF: number;
  /** Reported only, and only by epoll: neither direction is left. */
  readonly HANGUP: number;
  /** Reported only: the next call on the socket says which error. */
  readonly ERROR: number;
  /** Asked for only: report a condition when it arises, not for as long as it holds. */
  readonly EDGE: number;
} = Object.freeze(sys.events);

/**
 * Readiness notification, over epoll or kqueue. An event is a hint: the call that follows may still return
 * `WOULD_BLOCK`. One descriptor can yield two events in one poll.
 */
export class Poller {
  readonly #native = sys.createPoller();

  /**
   * Watches `fd` for `events`, in place of what was asked before. `token` is any 32-bit unsigned integer, which
   * `poll` hands back; by default the descriptor. Returns 0 or -errno.
   */
  set(fd: number, events: number, token?: number): number {
    return this.#native.set(fd, events, token);
  }

  /** Stops watching `fd`. Call it before closing the descriptor. Returns 0 or -errno. */
  delete(fd: number): number {
    return this.#native.delete(fd);
  }

  /**
   * Fills `out` with pairs of token and events, and returns the number of pairs (at most 256) or -errno.
   * A timeout blocks the whole thread, and gives -EBUSY while the poller is watched.
   */
  poll(out: Uint32Array, timeoutMs: number = 0): number {
    return this.#native.poll(out, timeoutMs);
  }

  /**
   * Calls `listener` on every turn of Node's event loop in which events are pending; it should `poll` them.
   * It replaces an earlier listener. Unless `ref` is false, it keeps the thread alive.
   */
  watch(listener: () => void, options: { ref?: boolean } = {}): void {
    this.#native.watch(listener, checkObject(options).ref !== false);
  }

  unwatch(): void {
    this.#native.unwatch();
  }

  /** Closes the poller, and none of the descriptors in it. Later calls give EBADF. */
  close(): void {
    this.#native.close();
  }
}
