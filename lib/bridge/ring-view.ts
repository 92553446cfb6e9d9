import { layout } from './layout.js';

/** The methods behind `toString` and `write`. They skip the argument checks, which cost more than a short copy. */
export interface RawBuffer extends Buffer {
  latin1Slice(start: number, end: number): string;
  utf8Slice(start: number, end: number): string;
  latin1Write(text: string, offset: number): number;
  utf8Write(text: string, offset: number): number;
}

const { channel, record } = layout;

/** Indices of a record's fields, in words from its start. */
export const Word = {
  size: record.size >> 2,
  type: record.type >> 2,
  slot: record.slot >> 2,
  generation: record.generation >> 2,
  fields: record.fields >> 2,
  claim: (record.fields >> 2) + 3,
} as const;

/** Indices in a ring's `control`. */
export const Control = {
  head: channel.head >> 2,
  tail: channel.tail >> 2,
  consumerAsleep: channel.consumerAsleep >> 2,
  producerWaiting: channel.producerWaiting >> 2,
} as const;

/** One ring of a channel (native/memory/queue/ring.h). */
export class RingView {
  protected readonly control: Int32Array;
  protected readonly words: Int32Array;
  protected readonly bytes: RawBuffer;

  constructor(
    memory: ArrayBuffer,
    offset: number,
    /** Whether the loop is on another thread. If not, plain loads and stores do. */
    readonly crossesThreads: boolean,
  ) {
    this.control = new Int32Array(memory, offset, channel.data >> 2);
    this.words = new Int32Array(memory, offset + channel.data, channel.capacity >> 2);
    this.bytes = Buffer.from(memory, offset + channel.data, channel.capacity) as RawBuffer;
  }

  protected load(index: number): number {
    return this.crossesThreads ? Atomics.load(this.control, index) : this.control[index];
  }

  protected store(index: number, value: number): void {
    if (this.crossesThreads) Atomics.store(this.control, index, value);
    else this.control[index] = value;
  }
}
