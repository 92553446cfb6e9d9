import { nowMs } from '../bridge/clock.js';
import { Drained, type Port } from '../bridge/engine.js';
import { Inbound } from '../bridge/inbound.js';
import { Kind } from '../bridge/layout.js';
import { BATCH_MS } from '../bridge/outbound.js';
import { Sender } from '../bridge/sender.js';
import { type Job, Link, type Receiver } from './link.js';

/** Drains a channel and hands each record to its receiver. It is the same wherever the loop runs. */
export class Executor {
  readonly link: Link;
  private readonly inbound: Inbound;
  private readonly receivers: Receiver[] = [];
  /** When the batch is to end, or 0 until the clock has been read. */
  private endsAt = 0;
  /** Whether the batch has stopped for the microtasks of the record in hand. */
  private paused = false;

  constructor(port: Port, crossesThreads: boolean, beats: Float64Array) {
    this.inbound = new Inbound(port.memory, crossesThreads);
    const link = (this.link = new Link(new Sender(port, this.inbound), beats));
    this.on(Kind.Data, (record) => {
      link.find(record)?.onData?.(record);
      return true;
    });
    this.on(Kind.Trailers, (record) => {
      link.find(record)?.onTrailers?.(record);
      return false;
    });
    this.on(Kind.Abort, (record) => {
      record.release();
      link.find(record)?.onAbort(record.on);
      return true;
    });
    this.on(Kind.Drain, (record) => {
      record.release();
      link.takeDrain(record.token)?.onDrain(record.closed);
      return true;
    });
  }

  on(kind: number, receiver: Receiver): void {
    this.receivers[kind] = receiver;
  }

  /** Runs one batch, and returns a Drained. */
  drain(): number {
    const { link } = this;
    if (link.out.backedUp) link.out.unspill();
    link.stopwatch?.lap();
    this.endsAt = link.stopwatch ? link.stopwatch.now + BATCH_MS : 0;
    return this.runBatch();
  }

  /**
   * For a job that has just ended, in a microtask. If the batch has stopped for it, it goes on from here, which saves
   * leaving JavaScript and entering it again for each `async` handler. That is not done where the next job would find
   * this one's context, or could have gone to another worker.
   */
  goOnAfter({ slot, generation }: Job): void {
    const { inbound, link } = this;
    const { stopwatch } = link;
    if (!this.paused || slot !== inbound.slot || generation !== inbound.generation || inbound.crossesThreads) return;
    if (!stopwatch || stopwatch.now > this.endsAt || stopwatch.tracing?.tracing || !link.contexts.shared) return;
    this.runBatch();
  }

  private runBatch(): number {
    const { out } = this.link;
    this.paused = false;
    out.inBatch = true;
    const drained = this.runRecords();
    out.inBatch = false;
    return drained;
  }

  private runRecords(): number {
    const { inbound, link } = this;
    const { stopwatch } = link;
    while (inbound.next()) {
      link.beat();
      const pending = link.contexts.run(this.receivers[inbound.kind], inbound);
      inbound.release();
      stopwatch?.lap();
      if (inbound.empty) return Drained.Empty;
      // After every record, since no number of quick handlers says anything of the next.
      const now = stopwatch ? stopwatch.now : nowMs();
      if (this.endsAt === 0) this.endsAt = now + BATCH_MS;
      // Microtasks run once this returns. Until they have, the next job stays unclaimed: a free worker can take it,
      // and its handler does not come between this one and its reply.
      this.paused = pending;
      if (pending || now > this.endsAt) return Drained.More;
    }
    return inbound.empty ? Drained.Empty : Drained.Held;
  }
}
