import { type NativeBufferRing, sys } from '../../bridge/sys.js';
import { codedError } from '../../errors.js';
import { checkInteger, checkObject } from './checks.js';

const MAX_COUNT = 2 ** 24;
const MAX_SLAB_BYTES = 2 ** 31 - 1;

/** A fixed slab of equal buffers, outside the JavaScript heap. A page costs nothing until it is touched. */
export class BufferRing {
  readonly #native: NativeBufferRing;
  readonly #sizeBytes: number;
  readonly #held: Uint8Array;
  readonly #views: Buffer[] = [];
  #available: number;

  /** Up to 2^24 buffers, and less than 2 GiB in all. */
  constructor(options: { count: number; sizeBytes: number }) {
    const count = checkInteger(checkObject(options).count, 'count', 1, MAX_COUNT);
    this.#sizeBytes = checkInteger(options.sizeBytes, 'sizeBytes', 1, Math.floor(MAX_SLAB_BYTES / count));
    this.#native = sys.createBufferRing(count, this.#sizeBytes);
    this.#held = new Uint8Array(count);
    this.#available = count;
  }

  /** How many buffers are free. */
  get available(): number {
    return this.#available;
  }

  /** Returns a buffer's index, or -ENOBUFS when all are held. The one released last comes first, bytes and all. */
  acquire(): number {
    const index = this.#native.acquire();
    if (index < 0) return index;
    this.#held[index] = 1;
    this.#available--;
    return index;
  }

  /** A held buffer's memory: always the same object, so its next holder writes to it after `release`. */
  view(index: number): Buffer {
    this.#checkHeld(index);
    return (this.#views[index] ??= Buffer.from(this.#native.slab, index * this.#sizeBytes, this.#sizeBytes));
  }

  /** Throws `ERR_BUFFER_NOT_HELD` for a buffer that is free already. */
  release(index: number): void {
    this.#checkHeld(index);
    this.#held[index] = 0;
    this.#available++;
    this.#native.release(index);
  }

  #checkHeld(index: number): void {
    checkInteger(index, 'index', 0, this.#held.length - 1);
    if (this.#held[index] === 0) throw codedError('ERR_BUFFER_NOT_HELD', `Buffer ${index} is free: acquire it first`);
  }
}
