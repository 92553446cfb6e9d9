import { Fault } from '../../bridge/layout.js';
import { ByteQueue } from '../../byte-queue.js';
import { codedError } from '../../errors.js';
import { faultError } from '../../runtime/faults.js';
import { describe } from '../../values.js';

/** Cuts a connection's bytes into messages by an app's framing function. */
export class Cutter extends ByteQueue {
  /** A length that the function has announced, and that has not arrived. */
  private awaitedBytes = 0;

  constructor(
    private readonly measure: (buffer: Buffer) => number,
    private readonly limitBytes: number,
  ) {
    super();
  }

  /** The next message, if it is complete. */
  next(): Buffer | undefined {
    const { size } = this;
    if (size === 0) return undefined;
    const length = this.awaitedBytes || this.measure(this.peek());
    if (!Number.isSafeInteger(length) || length < 0) {
      throw codedError('ERR_BAD_FRAME', `The framing function must return a length or 0, not ${describe(length)}`);
    }
    if ((length || size) > this.limitBytes) throw faultError(Fault.FrameTooLarge);
    this.awaitedBytes = length > size ? length : 0;
    return length === 0 || length > size ? undefined : this.take(length);
  }
}
