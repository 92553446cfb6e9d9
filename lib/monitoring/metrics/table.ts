// A hash table in shared memory, from text to a few numbers. Records are only ever added, each by one
// compare-and-swap, so no lock is needed and a writer may be killed at any point.
//
//     bytes used | an epoch for each stream | buckets | records
//
// A record is the next one in its bucket, the length of its key, the count of its cells, the cells, and the key.
import { MAX_BLOCKS } from '../../bridge/counters.js';
import { host } from '../../bridge/host.js';

// In words of four bytes.
const USED = 0;
const EPOCHS = 32;
const BUCKETS = EPOCHS + MAX_BLOCKS;
const BUCKET_COUNT = 16_384;
const RECORDS = BUCKETS + BUCKET_COUNT;
const [NEXT, KEY_BYTES, CELL_COUNT, HEADER] = [0, 1, 2, 4];

/** Two workers' cells never share a cache line. */
const LINE_BYTES = 64;

const number = new Float64Array(1);
const bitsOfNumber = new BigInt64Array(number.buffer);

/** FNV-1a. A metric has a bounded number of series, which bounds what chosen keys can do to a bucket. */
function bucketOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return BUCKETS + ((hash >>> 8) % BUCKET_COUNT);
}

/** A record goes by the index of its first cell in `cells`. 0 stands for none. */
export class Table {
  readonly cells: Float64Array;
  /** The same cells. */
  readonly integers: BigInt64Array;
  private readonly words: Int32Array;
  private readonly bytes: Buffer;

  constructor(fd: number) {
    const memory = host.mapSharedMemory(fd);
    this.cells = new Float64Array(memory);
    this.integers = new BigInt64Array(memory);
    this.words = new Int32Array(memory);
    this.bytes = Buffer.from(memory);
  }

  get isEmpty(): boolean {
    return Atomics.load(this.words, USED) === 0;
  }

  find(key: string): number {
    return this.search(Atomics.load(this.words, bucketOf(key)), key);
  }

  /** Finds the key's record or adds it, unless more than `share` of the table would then be in use. */
  intern(key: string, cellCount: number, share = 1, onAdded?: () => void): number {
    const bucket = bucketOf(key);
    let record = 0;
    for (;;) {
      const first = Atomics.load(this.words, bucket);
      const found = this.search(first, key);
      if (found) return found;
      record ||= this.allocate(key, cellCount, share);
      if (!record) return 0;
      this.words[record * 2 - HEADER + NEXT] = first;
      if (Atomics.compareExchange(this.words, bucket, first, record) !== first) continue;
      onAdded?.();
      return record;
    }
  }

  /** Oldest first, so a record comes after any that its key names. */
  records(): number[] {
    const all: number[] = [];
    for (let bucket = BUCKETS; bucket < RECORDS; bucket++) {
      for (let record = Atomics.load(this.words, bucket); record; record = this.field(record, NEXT)) all.push(record);
    }
    return all.sort((a, b) => a - b);
  }

  keyOf(record: number): string {
    const start = (record + this.field(record, CELL_COUNT)) * 8;
    return this.bytes.toString('utf8', start, start + this.field(record, KEY_BYTES));
  }

  /** For a cell that has several writers. */
  add(cell: number, amount: number): void {
    for (let seen = Atomics.load(this.integers, cell); ;) {
      bitsOfNumber[0] = seen;
      number[0] += amount;
      const found = Atomics.compareExchange(this.integers, cell, seen, bitsOfNumber[0]);
      if (found === seen) return;
      seen = found;
    }
  }

  /** Tells the stream's present writer from those before it. Never 0, which a fresh cell holds. */
  epochOf(h2Stream: number): number {
    return Atomics.load(this.words, EPOCHS + h2Stream) + 1;
  }

  /** The stream's writer has ended. */
  retire(h2Stream: number): void {
    Atomics.add(this.words, EPOCHS + h2Stream, 1);
  }

  private field(record: number, field: number): number {
    return this.words[record * 2 - HEADER + field];
  }

  private search(first: number, key: string): number {
    let record = first;
    while (record && this.keyOf(record) !== key) record = this.field(record, NEXT);
    return record;
  }

  private allocate(key: string, cellCount: number, share: number): number {
    const keyBytes = Buffer.byteLength(key);
    const size = Math.ceil((HEADER * 4 + cellCount * 8 + keyBytes) / LINE_BYTES) * LINE_BYTES;
    const fits = (used: number): boolean => RECORDS * 4 + used + size <= this.bytes.length * share;
    // The first look keeps a full table's count from growing for ever.
    if (!fits(Atomics.load(this.words, USED))) return 0;
    const used = Atomics.add(this.words, USED, size);
    if (!fits(used)) return 0;
    const start = RECORDS + used / 4;
    this.words[start + KEY_BYTES] = keyBytes;
    this.words[start + CELL_COUNT] = cellCount;
    this.bytes.write(key, (start + HEADER) * 4 + cellCount * 8);
    return (start + HEADER) / 2;
  }
}
