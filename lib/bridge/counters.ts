import { host } from './host.js';
import { type Gauge, layout, type Total } from './layout.js';

const { countersPerBlock } = layout;
const indices = { ...layout.totals, ...layout.gauges };

export const MAX_BLOCKS = 16_384;
export const TOTALS = Object.keys(layout.totals) as Total[];

/** A server's shared counters (native/loop/counters.h). Block 0 is the server's own. */
export class Counters {
  private readonly values: Float64Array;

  /** Returns the descriptor of a new, zeroed table. */
  static create(): number {
    return host.createSharedMemory(MAX_BLOCKS * countersPerBlock * Float64Array.BYTES_PER_ELEMENT);
  }

  constructor(fd: number) {
    this.values = new Float64Array(host.mapSharedMemory(fd));
  }

  get(block: number, name: Total | Gauge): number {
    return this.values[block * countersPerBlock + indices[name]];
  }

  /** A view of one value, for its writer. */
  cell(block: number, name: Total | Gauge): Float64Array {
    const index = block * countersPerBlock + indices[name];
    return this.values.subarray(index, index + 1);
  }

  clear(block: number): void {
    this.values.fill(0, block * countersPerBlock, (block + 1) * countersPerBlock);
  }
}
