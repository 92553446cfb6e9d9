import { Counters, MAX_BLOCKS } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import { codedError } from '../errors.js';

/** Lends out the blocks of a server's counters, and keeps the totals of those that have come back. */
export class CounterBlocks {
  readonly fd = Counters.create();
  readonly counters = new Counters(this.fd);
  private readonly summed = new Set([0]);
  private readonly returned: number[] = [];
  private next = 1;

  /** A stage's block is not `summed`, since its loop counts the same things. */
  lend(summed: boolean): number {
    if (this.returned.length === 0 && this.next === MAX_BLOCKS) {
      throw codedError('ERR_TOO_MANY_WORKERS', `A server can have ${MAX_BLOCKS - 1} workers and stages at a time`);
    }
    const block = this.returned.pop() ?? this.next++;
    this.counters.cell(0, 'blocks')[0] = this.next;
    if (summed) this.summed.add(block);
    return block;
  }

  /** Nothing may write to the block any more. */
  takeBack(block: number): void {
    this.counters.retire(block);
    this.summed.delete(block);
    this.returned.push(block);
  }

  /** Those whose sums are the whole server's figures. */
  get blocks(): number[] {
    return [...this.summed];
  }

  /** The counters can still be read. */
  close(): void {
    host.close(this.fd);
  }
}
