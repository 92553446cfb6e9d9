import { nowMs } from './clock.js';
import type { Port } from './engine.js';
import { noteDropped } from './garbage.js';
import type { Inbound } from './inbound.js';
import { layout } from './layout.js';
import { Control as control, type RawBuffer, RingView, Word as word } from './ring-view.js';

// V8 folds a module's own constants into the code, and loads an import each time.
const Control = control;
const Word = word;
const { capacity, align, wrapMark, maxPayloadBytes } = layout.channel;
const { Lent } = layout.flags;
const HEADER_BYTES = layout.record.bytes;
/** Below this, a loop in JavaScript beats a call into Node. */
const SHORT = 40;
/** A local loop is given a record of this size at once, while it is in cache. */
export const LARGE_BYTES = 16 * 1024;

/** A batch ends after about this long, so that replies leave and timers run. */
export const BATCH_MS = 1;

export type Chunk = string | Uint8Array;

/** The longest prefix that `send` takes, and the longest body: in bytes or, for a string, in UTF-16 units. */
export const MAX_PIECE = maxPayloadBytes / 4;

function writeText(bytes: RawBuffer, at: number, text: string): number {
  const { length } = text;
  if (length < SHORT) {
    let bits = 0;
    for (let i = 0; i < length; i++) bits |= bytes[at + i] = text.charCodeAt(i);
    if (bits < 0x80) return length;
  }
  return bytes.utf8Write(text, at);
}

function writePayload(bytes: RawBuffer, start: number, prefix: string, body: Chunk): number {
  const at = prefix.length === 0 ? start : start + bytes.latin1Write(prefix, start);
  if (typeof body === 'string') return at + writeText(bytes, at, body) - start;
  bytes.set(body, at);
  return at + body.length - start;
}

/** Writes the ring to the loop. It never waits and never loses a record. */
export class Outbound extends RingView {
  /** While this is set, the executor watches the clock. */
  inBatch = false;
  private dueAt = 0;
  /** Records that found the ring full, oldest first. Credit per connection bounds them. */
  private readonly spilled: Buffer[] = [];

  constructor(
    protected readonly port: Port,
    private readonly inbound: Inbound,
  ) {
    super(port.memory, layout.channel.outbound, inbound.crossesThreads);
  }

  get backedUp(): boolean {
    return this.spilled.length > 0;
  }

  /** `type` is a kind with its flags. Sender names the four fields. The payload is `prefix` as Latin-1, then `body`, a string as UTF-8. */
  send(
    type: number,
    slot: number,
    generation: number,
    first = 0,
    second = 0,
    third = 0,
    fourth = 0,
    prefix = '',
    body: Chunk = '',
  ): void {
    const mostBytes = HEADER_BYTES + prefix.length + (typeof body === 'string' ? body.length * 3 : body.length);
    let { words, bytes } = this;
    let offset = this.backedUp ? -1 : this.reserve(mostBytes);
    if (offset < 0) {
      bytes = Buffer.allocUnsafeSlow(mostBytes) as RawBuffer;
      words = new Int32Array(bytes.buffer, 0, HEADER_BYTES >> 2);
      offset = 0;
    }
    const size = HEADER_BYTES + writePayload(bytes, offset + HEADER_BYTES, prefix, body);
    const at = offset >> 2;
    words[at + Word.size] = size;
    words[at + Word.type] = type;
    words[at + Word.slot] = slot;
    words[at + Word.generation] = generation;
    words[at + Word.fields] = first;
    words[at + Word.fields + 1] = second;
    words[at + Word.fields + 2] = third;
    words[at + Word.fields + 3] = fourth;
    if (bytes === this.bytes) {
      this.commit(offset, size, type);
    } else {
      this.spilled.push(bytes.subarray(0, size));
      if (this.spilled.length === 1) this.unspill();
    }
  }

  /** Gives the loop a turn now, if it is on this thread. */
  flush(): void {
    this.port.flush();
  }

  /** Moves spilled records into the ring. If some stay, the loop rings once it has made room. */
  unspill(): void {
    let count = 0;
    for (const record of this.spilled) {
      let offset = this.reserve(record.length);
      if (offset < 0) {
        this.store(Control.producerWaiting, 1);
        offset = this.reserve(record.length);
      }
      if (offset < 0) break;
      this.bytes.set(record, offset);
      this.commit(offset, record.length);
      noteDropped(record.length);
      count++;
    }
    this.spilled.splice(0, count);
  }

  /** Returns where a record can be written, or -1. */
  private reserve(sizeBytes: number): number {
    const tail = this.control[Control.tail];
    const offset = tail & (capacity - 1);
    const needed = sizeBytes + align;
    const skipped = needed > capacity - offset ? capacity - offset : 0;
    if (((tail - this.load(Control.head)) | 0) + skipped + needed <= capacity) return skipped === 0 ? offset : 0;
    this.port.flush();
    // A local loop has emptied the ring, and started it again at its first byte.
    return this.crossesThreads ? -1 : 0;
  }

  private commit(offset: number, sizeBytes: number, type = 0): void {
    let tail = this.control[Control.tail];
    const othersWait = !this.crossesThreads && tail !== this.control[Control.head];
    const expected = tail & (capacity - 1);
    if (offset !== expected) {
      this.words[expected >> 2] = wrapMark;
      tail += capacity - expected;
    }
    this.store(Control.tail, (tail + ((sizeBytes + align - 1) & -align)) | 0);
    // While this worker has records left, a remote loop looks in every millisecond, and need not be woken.
    const due = this.crossesThreads
      ? this.inbound.empty && this.load(Control.consumerAsleep) !== 0
      : sizeBytes >= LARGE_BYTES || (!this.inBatch && this.isOverdue() && othersWait);
    // One whose body is lent is flushed by its lender.
    if (due && (type & Lent) === 0) this.port.flush();
  }

  /** Timers and promises can run one handler after another, and a local loop has no turn until the last has ended. */
  private isOverdue(): boolean {
    const now = nowMs();
    if (now < this.dueAt) return false;
    this.dueAt = now + BATCH_MS;
    return true;
  }
}
