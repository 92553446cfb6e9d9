import type { Inbound } from '../../bridge/inbound.js';
import { Fault, Flag } from '../../bridge/layout.js';
import { faultError } from '../faults.js';

/** After a pause this long, an iterator may have been abandoned. */
const PAUSE_MS = 250;
/** What one thread reads ahead, over all bodies that have yet to end. It is the default of `limits.bodyBytes`. */
const MAX_AHEAD_BYTES = 32 * 1024 * 1024;

let allAheadBytes = 0;

/** A request's body that had not arrived with its head. Each piece is asked for, so the client is read no faster. */
export class BodyReader {
  /** Somebody has begun to read, and has not given up. */
  active = false;
  private ended = false;
  private asked = false;
  private lines = '';
  private error: (() => Error) | undefined;
  private readonly unread: Buffer[] = [];
  /** Its share of `allAheadBytes`. */
  private aheadBytes = 0;
  private wake: (() => void) | undefined;
  private pause: NodeJS.Timeout | undefined;

  constructor(
    private readonly want: () => void,
    /** Called once `active` has ceased. */
    private readonly onIdle: (fault: number) => void,
  ) {}

  /** Whole lines, once the body has ended. */
  get trailers(): string {
    return this.ended ? this.lines : '';
  }

  onTrailers(record: Inbound): void {
    this.lines += record.latin1(record.sizeBytes);
  }

  async *pieces(): AsyncGenerator<Buffer, void> {
    this.active = !this.error;
    try {
      while (!this.ended || this.unread.length > 0) {
        this.pause?.refresh();
        const piece = this.unread.shift();
        if (piece) {
          this.countAhead(-Math.min(piece.length, this.aheadBytes));
          yield piece;
        } else if (this.error) {
          throw this.error();
        } else {
          await new Promise<void>((resolve) => {
            this.wake = resolve;
            this.ask();
          });
        }
      }
    } finally {
      this.deactivate(Fault.None);
    }
  }

  /**
   * The handler has finished, and what comes next waits for the end of the body. A slow iterator looks just like one
   * that was abandoned, so once it pauses, the rest is read for it and kept.
   */
  hurry(): void {
    this.pause ??= setTimeout(() => this.readAhead(), PAUSE_MS).unref();
  }

  onData(record: Inbound): void {
    const { fault, flags } = record;
    const piece = record.copy(0);
    record.release();
    this.asked = false;
    if (fault !== Fault.None) return this.fail(faultError(fault), fault);
    if (!this.active) return;
    this.ended = (flags & Flag.Last) !== 0;
    if (piece.length > 0) this.unread.push(piece);
    if (!this.notify() && !this.ended) {
      this.countAhead(piece.length);
      this.readAhead();
    }
    if (this.ended) this.deactivate(Fault.None);
  }

  fail(error: Error, fault: number = Fault.None): void {
    this.error ??= () => error;
    this.notify();
    this.deactivate(fault);
  }

  /** The loop drops the rest. Nobody is reading, and most likely nobody will. */
  abandon(error: () => Error): void {
    this.error ??= error;
  }

  private ask(): void {
    if (this.asked) return;
    this.asked = true;
    this.want();
  }

  /** False if the iterator was not waiting. */
  private notify(): boolean {
    const { wake } = this;
    this.wake = undefined;
    wake?.();
    return wake !== undefined;
  }

  private readAhead(): void {
    if (allAheadBytes < MAX_AHEAD_BYTES) this.ask();
    else this.pause?.refresh();
  }

  private countAhead(sizeBytes: number): void {
    this.aheadBytes += sizeBytes;
    allAheadBytes += sizeBytes;
  }

  private deactivate(fault: number): void {
    if (!this.active) return;
    this.active = false;
    clearTimeout(this.pause);
    this.pause = undefined;
    this.countAhead(-this.aheadBytes);
    this.onIdle(fault);
  }
}
