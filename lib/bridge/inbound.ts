import { layout } from './layout.js';
import { routeRegistry } from './route-registry.js';
import { Control as control, RingView, Word as word } from './ring-view.js';

// V8 folds a module's own constants into the code, and loads an import each time.
const Control = control;
const Word = word;
const { capacity, align, wrapMark } = layout.channel;
const { None, Queued, Started, Held } = layout.claims;
const { routeBits } = routeRegistry;
const HEADER_BYTES = layout.record.bytes;
/**
 * Making a string costs more than parsing a short request, so one is made for several records. It stays small,
 * because a piece of it that an app keeps holds on to all of it.
 */
const WINDOW_BYTES = 2048;

/**
 * Reads the ring from the loop. After `next()`, the fields describe one record. Whoever takes it copies out what it
 * needs, and calls `release()` before any code of the app runs: from then on the loop knows that the job has started.
 */
export class Inbound extends RingView {
  kind = 0;
  flags = 0;
  slot = 0;
  generation = 0;
  /** Of the payload. */
  sizeBytes = 0;
  private first = 0;
  private second = 0;
  private third = 0;
  private start = 0;
  private after = 0;
  /** What the record in hand takes of the ring. The head can move further, over the ring's unused end. */
  private spanBytes = 0;
  private taken = false;
  /** Published bytes as text, and where the record in hand starts in that. */
  private window = '';
  private windowAt = 0;

  constructor(memory: ArrayBuffer, crossesThreads: boolean) {
    super(memory, layout.channel.inbound, crossesThreads);
  }

  get empty(): boolean {
    return this.control[Control.head] === this.load(Control.tail);
  }

  // The fields of native/memory/queue/record.h. Each means something for some kinds only, and lasts until `next()`.

  get route(): number {
    return this.first >> routeBits;
  }
  get routeInRegistry(): number {
    return this.first & ((1 << routeBits) - 1);
  }
  get tableVersion(): number {
    return this.second;
  }
  get bodyAt(): number {
    return this.third;
  }
  get connectionSlot(): number {
    return this.first;
  }
  get connectionGeneration(): number {
    return this.second;
  }
  get detail(): number {
    return this.third;
  }
  get token(): number {
    return this.first;
  }
  get fault(): number {
    return this.second;
  }
  get parcel(): number {
    return this.third;
  }
  get on(): boolean {
    return this.first !== 0;
  }
  get isCall(): boolean {
    return this.second !== 0;
  }
  get closed(): boolean {
    return this.second !== 0;
  }

  /** Claims the next record. False if there is none, or if the loop holds it for the moment. */
  next(): boolean {
    const { words } = this;
    while (!this.empty) {
      let head = this.control[Control.head];
      let offset = head & (capacity - 1);
      if (words[offset >> 2] === wrapMark) {
        head = (head + capacity - offset) | 0;
        offset = 0;
        this.window = '';
      }
      const at = offset >> 2;
      const size = words[at + Word.size];
      const claim = this.claim(at + Word.claim);
      if (claim === Held) return false;
      this.spanBytes = (size + align - 1) & -align;
      this.after = (head + this.spanBytes) | 0;
      this.taken = true;
      if (claim !== Queued && claim !== None) {
        this.release();
        continue;
      }
      this.flags = words[at + Word.type];
      this.kind = this.flags & 0xff;
      this.slot = words[at + Word.slot];
      this.generation = words[at + Word.generation];
      this.first = words[at + Word.fields];
      this.second = words[at + Word.fields + 1];
      this.third = words[at + Word.fields + 2];
      this.start = offset + HEADER_BYTES;
      this.sizeBytes = size - HEADER_BYTES;
      return true;
    }
    return false;
  }

  /** Gives the record's memory back. It may be called more than once. */
  release(): void {
    if (!this.taken) return;
    this.taken = false;
    if (this.windowAt < this.window.length) this.windowAt += this.spanBytes;
    this.store(Control.head, this.after);
  }

  /** The 32 bits at that offset of the payload. */
  word(offset: number): number {
    return this.words[(this.start + offset) >> 2];
  }

  /** The payload's first bytes, a character each. */
  latin1(end: number): string {
    const from = this.windowAt + HEADER_BYTES;
    if (from + end <= this.window.length) return this.window.slice(from, from + end);
    const { start } = this;
    const following = (this.load(Control.tail) - this.after) | 0;
    if (following === 0 || this.sizeBytes > WINDOW_BYTES / 2) return this.bytes.latin1Slice(start, start + end);
    const published = Math.min(start + this.sizeBytes + following, capacity);
    this.window = this.bytes.latin1Slice(start - HEADER_BYTES, Math.min(start + WINDOW_BYTES, published));
    this.windowAt = 0;
    return this.window.slice(HEADER_BYTES, HEADER_BYTES + end);
  }

  utf8(from: number): string {
    return this.bytes.utf8Slice(this.start + from, this.start + this.sizeBytes);
  }

  copy(from: number): Buffer {
    const size = this.sizeBytes - from;
    const start = this.start + from;
    const copy = Buffer.allocUnsafe(size);
    if (size > 64) this.bytes.copy(copy, 0, start, start + size);
    else for (let i = 0; i < size; i++) copy[i] = this.bytes[start + i];
    return copy;
  }

  /** Returns the claim as it was. */
  private claim(index: number): number {
    if (this.crossesThreads) return Atomics.compareExchange(this.words, index, Queued, Started);
    const claim = this.words[index];
    if (claim === Queued) this.words[index] = Started;
    return claim;
  }
}
