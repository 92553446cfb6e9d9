import { host } from './host.js';
import { type Gauge, type Histogram, layout, type Total } from './layout.js';
import { routeRegistry } from './route-registry.js';

const { countersPerBlock } = layout;
const indices = { ...layout.totals, ...layout.gauges };

export const MAX_BLOCKS = 16_384;
export const BOUNDS_US = layout.histogramBoundsUs;
const HISTOGRAM_CELLS = BOUNDS_US.length + 2;
/** Where the values lie that only grow. */
const GROWING = Object.values(layout.histograms)
  .flatMap((start) => Array.from({ length: HISTOGRAM_CELLS }, (_, cell) => start + cell))
  .concat(Object.values(layout.totals));

export interface Durations {
  sumUs: number;
  /** Up to each of BOUNDS_US from the one before it, and then past them all. */
  counts: number[];
}

/** A server's shared counters (native/core/counters.h). Block 0 is the server's own. */
export class Counters {
  /** The registry of routes lies behind the blocks. */
  readonly memory: ArrayBuffer;
  private readonly values: Float64Array;

  /** Returns the descriptor of a new, zeroed table. */
  static create(): number {
    return host.createSharedMemory(routeRegistry.tableBytes);
  }

  constructor(readonly fd: number) {
    this.memory = host.mapSharedMemory(fd);
    this.values = new Float64Array(this.memory);
  }

  get(block: number, name: Total | Gauge): number {
    return this.values[block * countersPerBlock + indices[name]];
  }

  /** A view of one value, for its writer. */
  cell(block: number, name: Total | Gauge): Float64Array {
    const index = block * countersPerBlock + indices[name];
    return this.values.subarray(index, index + 1);
  }

  sum(blocks: readonly number[], name: Total | Gauge): number {
    return blocks.reduce((sum, block) => sum + this.get(block, name), 0);
  }

  durations(blocks: readonly number[], name: Histogram): Durations {
    const [sumUs, ...counts] = Array.from({ length: HISTOGRAM_CELLS }, (_, cell) =>
      blocks.reduce((sum, block) => sum + this.values[block * countersPerBlock + layout.histograms[name] + cell], 0),
    );
    return { sumUs, counts };
  }

  /** For the histogram's one writer, if that is JavaScript. */
  record(block: number, name: Histogram, durationUs: number): void {
    const start = block * countersPerBlock + layout.histograms[name];
    const bucket = BOUNDS_US.findIndex((bound) => durationUs <= bound);
    this.values[start] += durationUs;
    this.values[start + 1 + (bucket < 0 ? BOUNDS_US.length : bucket)]++;
  }

  /** Adds the block's totals to the server's own, and zeroes it. */
  retire(block: number): void {
    for (const index of GROWING) this.values[index] += this.values[block * countersPerBlock + index];
    this.values.fill(0, block * countersPerBlock, (block + 1) * countersPerBlock);
  }
}
