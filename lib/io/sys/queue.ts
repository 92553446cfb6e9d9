import { types } from 'node:util';
import { CONTROL_BYTES, SharedRing } from '../../bridge/shared-ring.js';
import { codedError } from '../../errors.js';
import { checkInteger, checkObject, wrongType } from './checks.js';

const MIN_BYTES = 64;
const MAX_BYTES = 2 ** 30;

/**
 * A lock-free queue of byte messages from one thread to another. It has one producer and one consumer at a time:
 * use a queue for each pair of threads and each direction.
 */
export class Queue {
  /** Send this to the other thread, which calls `Queue.from`. */
  readonly buffer: SharedArrayBuffer;
  readonly #ring: SharedRing;
  #refusedBytes = 0;
  #draining = false;

  private constructor(buffer: SharedArrayBuffer) {
    const capacity = types.isSharedArrayBuffer(buffer) ? buffer.byteLength - CONTROL_BYTES : 0;
    if (capacity < MIN_BYTES || capacity > MAX_BYTES || (capacity & (capacity - 1)) !== 0) {
      throw wrongType('buffer', 'the `buffer` of a Queue');
    }
    this.buffer = buffer;
    this.#ring = new SharedRing(buffer);
  }

  /** `sizeBytes`, from 64 to 2^30, is rounded up to a power of two. */
  static create(options: { sizeBytes: number }): Queue {
    const sizeBytes = checkInteger(checkObject(options).sizeBytes, 'sizeBytes', MIN_BYTES, MAX_BYTES);
    return new Queue(new SharedArrayBuffer(CONTROL_BYTES + 2 ** (32 - Math.clz32(sizeBytes - 1))));
  }

  static from(buffer: SharedArrayBuffer): Queue {
    return new Queue(buffer);
  }

  /** Half the queue's size, less 8. */
  get maxMessageBytes(): number {
    return this.#ring.maxPayloadBytes;
  }

  /** Copies a message in, and wakes the consumer if it sleeps. False when the queue is too full. */
  tryPush(message: Uint8Array): boolean {
    if (!types.isUint8Array(message)) throw wrongType('message', 'a Buffer or a Uint8Array');
    const { length } = message;
    if (length === 0) refuseDetached(message);
    if (length > this.#ring.maxPayloadBytes) checkInteger(length, "the message's length", 0, this.maxMessageBytes);
    if (!this.#ring.fits(length)) {
      this.#refusedBytes = length;
      return false;
    }
    this.#ring.push(message);
    return true;
  }

  /**
   * Shows `visit` every message that has arrived, in place, and returns how many. The bytes are reused once
   * `drain` returns, so copy what you keep. If `visit` throws, the later messages stay queued.
   */
  drain(visit: (bytes: Buffer, offset: number, length: number) => void): number {
    if (typeof visit !== 'function') throw wrongType('visit', 'a function');
    if (this.#draining) throw codedError('ERR_INVALID_STATE', 'drain() was called from inside drain()');
    this.#draining = true;
    try {
      return this.#ring.drain(visit);
    } finally {
      this.#draining = false;
    }
  }

  /** Resolves once there is a message. Until then it uses no CPU, and keeps the thread alive. */
  readable(options?: { signal?: AbortSignal }): Promise<void> {
    return this.#ring.awaitRecord(options?.signal);
  }

  /** Resolves once there is room for the message that `tryPush` refused last. */
  writable(options?: { signal?: AbortSignal }): Promise<void> {
    return this.#ring.awaitSpace(this.#refusedBytes, options?.signal);
  }
}

/** A detached buffer looks empty. Node 20 has no `detached`, but refuses to read one. */
function refuseDetached(message: Uint8Array): void {
  try {
    message.at(0);
  } catch {
    throw Object.assign(new TypeError('message is detached, or its buffer has shrunk'), { code: 'ERR_INVALID_STATE' });
  }
}
