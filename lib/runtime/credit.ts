import type { Link } from './link.js';

/** How much may be with the loop before it has confirmed that the client reads. */
const WINDOW_BYTES = 256 * 1024;
/** The confirmation is asked for early, so that a client that keeps up never closes the window. */
const ASK_BYTES = 64 * 1024;

/** Counts what was sent to one client and has not left yet. A subclass decides what a full window means. */
export abstract class Credit {
  closed = false;
  protected unconfirmedBytes = 0;
  /** Of the one confirmation that is awaited, or -1. */
  protected token = -1;
  private askedBytes = 0;

  constructor(protected readonly link: Link) {}

  get full(): boolean {
    return !this.closed && this.unconfirmedBytes >= WINDOW_BYTES;
  }

  onDrain(closed: boolean): void {
    const wasFull = this.full;
    this.token = -1;
    this.unconfirmedBytes -= this.askedBytes;
    this.onConfirmed(closed, wasFull);
  }

  protected abstract onConfirmed(closed: boolean, wasFull: boolean): void;

  /** If this is true, the next record must carry WantDrain and `token`. `eager` asks however little is unconfirmed. */
  protected asks(eager = false): boolean {
    if (this.token >= 0 || this.unconfirmedBytes < (eager ? 1 : ASK_BYTES)) return false;
    this.token = this.link.awaitDrain(this);
    this.askedBytes = this.unconfirmedBytes;
    return true;
  }
}
