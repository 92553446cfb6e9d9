// What the records of a table mean. A key is one of these as JSON.

/** What must be the same for two declarations to share their values. */
export interface Shape {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  labels: string[];
  /** Of a histogram. Its cells are a count for each, one for what is past them all, and the sum. */
  buckets: number[];
  perWorker: boolean;
}

export type Key =
  /** One cell: how many series it has. */
  | ['metric', Shape]
  /** A worker has declared the metric. One cell: that worker's epoch. */
  | ['declared', metric: number, h2Stream: number, help: string]
  /** Its cells are for any writer. */
  | ['series', metric: number, values: string[]]
  /** The same cells for one writer, which needs no atomics and shares no cache line. Then its epoch, and ONES. */
  | ['h2Stream', series: number, h2Stream: number];

/** Where a counter's stream has a 64-bit integer, which adds to its value. */
export const ONES = 2;

export const keyText = (...key: Key): string => JSON.stringify(key);

export const cellCountOf = ({ type, buckets }: Shape): number => (type === 'histogram' ? buckets.length + 2 : 1);
