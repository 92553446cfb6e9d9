import type { Inbound } from '../bridge/inbound.js';
import { Fault, Flag } from '../bridge/layout.js';
import { faultError } from '../runtime/faults.js';

/** A request's body that had not arrived with its head. Each piece is asked for, so the client is read no faster. */
export class BodyReader {
  /** Somebody has begun to read, and has not given up. */
  active = false;
  private ended = false;
  private lines = '';
  private error: (() => Error) | undefined;
  private waiting: { resolve(piece: Buffer): void; reject(error: Error): void } | undefined;

  constructor(
    private readonly ask: () => void,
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
      while (!this.ended) {
        if (this.error) throw this.error();
        const piece = await new Promise<Buffer>((resolve, reject) => {
          this.waiting = { resolve, reject };
          this.ask();
        });
        if (piece.length > 0) yield piece;
      }
    } finally {
      this.deactivate(Fault.None);
    }
  }

  onData(record: Inbound): void {
    const { fault, flags } = record;
    const piece = record.copy(0);
    record.release();
    if (fault !== Fault.None) return this.fail(faultError(fault), fault);
    this.ended = (flags & Flag.Last) !== 0;
    this.waiting?.resolve(piece);
    this.waiting = undefined;
    if (this.ended) this.deactivate(Fault.None);
  }

  fail(error: Error, fault: number = Fault.None): void {
    this.error ??= () => error;
    this.waiting?.reject(error);
    this.waiting = undefined;
    this.deactivate(fault);
  }

  /** The loop drops the rest. Nobody is reading, and most likely nobody will. */
  abandon(error: () => Error): void {
    this.error ??= error;
  }

  private deactivate(fault: number): void {
    if (!this.active) return;
    this.active = false;
    this.onIdle(fault);
  }
}
