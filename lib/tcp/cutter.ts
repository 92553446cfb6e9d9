import { Fault } from '../bridge/layout.js';
import { codedError } from '../errors.js';
import { faultError } from '../runtime/faults.js';
import { describe } from '../values.js';

const EMPTY: Buffer = Buffer.alloc(0);

/** Cuts a connection's bytes into messages by an app's framing function. */
export class Cutter {
  /** What has not been cut is `store` from `start` to `end`. Bytes before that belong to messages, and never change. */
  private store = EMPTY;
  private start = 0;
  private end = 0;
  /** A length that the function has announced, and that has not arrived. */
  private awaitedBytes = 0;

  constructor(
    private readonly measure: (buffer: Buffer) => number,
    private readonly limitBytes: number,
  ) {}

  get holdsBytes(): boolean {
    return this.end > this.start;
  }

  add(bytes: Buffer): void {
    const held = this.end - this.start;
    if (held > 0 && this.end + bytes.length <= this.store.length) {
      this.end += bytes.copy(this.store, this.end);
      return;
    }
    // Doubling keeps the copying of a long message linear.
    const store = held === 0 ? bytes : Buffer.allocUnsafe(2 * held + bytes.length);
    if (held > 0) bytes.copy(store, this.store.copy(store, 0, this.start, this.end));
    this.store = store;
    this.start = 0;
    this.end = held + bytes.length;
  }

  /** The next message, if it is complete. */
  next(): Buffer | undefined {
    const held = this.end - this.start;
    if (held === 0) return undefined;
    const buffer =
      this.start === 0 && held === this.store.length ? this.store : this.store.subarray(this.start, this.end);
    const length = this.awaitedBytes || this.measure(buffer);
    if (!Number.isSafeInteger(length) || length < 0) {
      throw codedError('ERR_BAD_FRAME', `The framing function must return a length or 0, not ${describe(length)}`);
    }
    if ((length || held) > this.limitBytes) throw faultError(Fault.FrameTooLarge);
    this.awaitedBytes = length > held ? length : 0;
    if (length === 0 || length > held) return undefined;
    this.start += length;
    if (length < held) return buffer.subarray(0, length);
    this.store = EMPTY;
    return buffer;
  }
}
