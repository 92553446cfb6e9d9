// The ring of native/memory/queue/ring.h with JavaScript at both ends, in a SharedArrayBuffer. That header explains the
// layout and the sleep protocol. Here the doorbell is Atomics.notify on the sleeper's flag.
/// <reference lib="es2024.sharedmemory" />
import { codedError } from '../errors.js';
import { layout } from './layout.js';
import { Control } from './ring-view.js';

const { tail: TAIL, head: HEAD, consumerAsleep: CONSUMER_ASLEEP, producerWaiting: PRODUCER_WAITING } = Control;
const WRAP_MARK = layout.channel.wrapMark | 0;
const ALIGN = layout.channel.align | 0;
// The size word, padded: V8 copies into shared memory a byte at a time unless both sides are aligned alike.
const HEADER = ALIGN;

export const CONTROL_BYTES = layout.channel.data | 0;

const padded = (size: number): number => (size + ALIGN - 1) & -ALIGN;

export class SharedRing {
  /** A record of up to half the capacity fits in time, wherever the ring stands. */
  readonly maxPayloadBytes: number;
  private readonly words: Int32Array;
  private readonly bytes: Buffer;
  private readonly capacity: number;
  // The producer reads `head`, a line that the consumer keeps writing, only when the ring looks full.
  private knownHead: number;
  private knownTail: number;

  constructor(buffer: SharedArrayBuffer) {
    this.words = new Int32Array(buffer);
    this.bytes = Buffer.from(buffer);
    this.capacity = buffer.byteLength - CONTROL_BYTES;
    this.maxPayloadBytes = this.capacity / 2 - HEADER;
    this.knownHead = Atomics.load(this.words, HEAD);
    this.knownTail = Atomics.load(this.words, TAIL);
  }

  private isEmpty(): boolean {
    return Atomics.load(this.words, TAIL) === Atomics.load(this.words, HEAD);
  }

  fits(payloadBytes: number): boolean {
    // Plain: only the producer writes `tail`.
    const tail = this.words[TAIL];
    const size = padded(HEADER + payloadBytes);
    const untilEnd = this.capacity - (tail & (this.capacity - 1));
    const room = this.capacity - (size > untilEnd ? untilEnd + size : size);
    // A `tail` that we did not write means that another object has been the producer since we last looked.
    if (tail === this.knownTail && ((tail - this.knownHead) | 0) <= room) return true;
    this.knownTail = tail;
    this.knownHead = Atomics.load(this.words, HEAD);
    return ((tail - this.knownHead) | 0) <= room;
  }

  /** Appends and publishes a payload that fits. */
  push(payload: Uint8Array): void {
    const { words, capacity } = this;
    const size = HEADER + payload.length;
    let tail = this.knownTail;
    let at = tail & (capacity - 1);
    if (padded(size) > capacity - at) {
      words[(CONTROL_BYTES + at) >> 2] = WRAP_MARK;
      tail += capacity - at;
      at = 0;
    }
    words[(CONTROL_BYTES + at) >> 2] = size;
    this.bytes.set(payload, CONTROL_BYTES + at + HEADER);
    this.knownTail = (tail + padded(size)) | 0;
    Atomics.store(words, TAIL, this.knownTail);
    this.wake(CONSUMER_ASLEEP);
  }

  /** Shows `visit` each payload published so far, then frees them. One that made it throw is freed too. */
  drain(visit: (bytes: Buffer, offset: number, length: number) => void): number {
    const { words, bytes, capacity } = this;
    const tail = Atomics.load(words, TAIL);
    // Plain: only the consumer writes `head`.
    let head = words[HEAD];
    if (head === tail) return 0;
    let count = 0;
    try {
      for (; head !== tail; count++) {
        let at = head & (capacity - 1);
        let skipped = 0;
        if (words[(CONTROL_BYTES + at) >> 2] === WRAP_MARK) {
          skipped = capacity - at;
          at = 0;
        }
        const size = words[(CONTROL_BYTES + at) >> 2];
        const unread = (tail - head) | 0;
        if (size < HEADER || size > capacity - at || skipped + padded(size) > unread || unread > capacity) {
          throw codedError('ERR_QUEUE_CORRUPT', 'The queue was overwritten, or has a second producer or consumer');
        }
        head = (head + skipped + padded(size)) | 0;
        visit(bytes, CONTROL_BYTES + at + HEADER, size - HEADER);
      }
    } finally {
      Atomics.store(words, HEAD, head);
      this.wake(PRODUCER_WAITING);
    }
    return count;
  }

  awaitRecord(signal?: AbortSignal): Promise<void> {
    return this.sleep(CONSUMER_ASLEEP, () => !this.isEmpty(), signal);
  }

  awaitSpace(payloadBytes: number, signal?: AbortSignal): Promise<void> {
    return this.sleep(PRODUCER_WAITING, () => this.fits(payloadBytes), signal);
  }

  private wake(flag: number): void {
    if (Atomics.load(this.words, flag) !== 0 && Atomics.exchange(this.words, flag, 0) !== 0) {
      Atomics.notify(this.words, flag);
    }
  }

  private async sleep(flag: number, ready: () => boolean, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    // Going on at once would be a microtask, and a loop around a busy queue would starve timers and IO.
    if (ready()) return new Promise((resolve) => setImmediate(resolve));
    const interrupt = (): void => this.wake(flag);
    signal?.addEventListener('abort', interrupt);
    // Node does not count a pending Atomics.waitAsync as work, and would let the thread end.
    const keepAlive = setInterval(() => {}, 2 ** 30);
    try {
      for (;;) {
        Atomics.store(this.words, flag, 1);
        if (ready()) return;
        await Atomics.waitAsync(this.words, flag, 1).value;
        signal?.throwIfAborted();
        if (ready()) return;
      }
    } finally {
      clearInterval(keepAlive);
      signal?.removeEventListener('abort', interrupt);
    }
  }
}
