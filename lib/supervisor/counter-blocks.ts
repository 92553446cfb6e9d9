import { Counters, MAX_BLOCKS } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import { codedError } from '../errors.js';

const tooMany = (): Error =>
  codedError('ERR_TOO_MANY_WORKERS', `A server can have ${MAX_BLOCKS - 1} workers and stages at a time`);

/** Lends out the blocks of a server's counters, and keeps the totals of those that have come back. */
export class CounterBlocks {
  readonly fd = Counters.create();
  readonly counters = new Counters(this.fd);
  private readonly summed = new Set([0]);
  private readonly returned: number[] = [];
  private readonly apart = new Set<number>();
  private next = 1;
  private lastApart = 0;

  /** A stage's block is not `summed`, since its loop counts the same things. */
  lend(summed: boolean): number {
    if (this.returned.length === 0 && (this.next === MAX_BLOCKS || this.apart.has(this.next))) throw tooMany();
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

  /** One that is in no sum, from the far end. They are lent in rotation, so a late message names no stranger. */
  lendApart(): number {
    if (this.apart.size >= MAX_BLOCKS - this.next) throw tooMany();
    do this.lastApart = (this.lastApart > this.next ? this.lastApart : MAX_BLOCKS) - 1;
    while (this.apart.has(this.lastApart));
    this.apart.add(this.lastApart);
    return this.lastApart;
  }

  takeBackApart(block: number): void {
    this.counters.retire(block);
    this.apart.delete(block);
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
