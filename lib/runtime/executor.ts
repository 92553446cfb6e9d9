import { performance } from 'node:perf_hooks';
import { Drained, type Port } from '../bridge/engine.js';
import { Inbound } from '../bridge/inbound.js';
import { Kind } from '../bridge/layout.js';
import { BATCH_MS } from '../bridge/outbound.js';
import { Sender } from '../bridge/sender.js';
import { Link, type Receiver } from './link.js';

/** Drains a channel and hands each record to its receiver. It is the same wherever the loop runs. */
export class Executor {
  readonly link: Link;
  private readonly inbound: Inbound;
  private readonly receivers: Receiver[] = [];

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
    link.out.inBatch = true;
    const drained = this.runBatch();
    link.out.inBatch = false;
    return drained;
  }

  private runBatch(): number {
    const { inbound, link } = this;
    const { stopwatch } = link;
    let end = 0;
    stopwatch?.lap();
    while (inbound.next()) {
      link.beat();
      const pending = link.contexts.run(this.receivers[inbound.kind], inbound);
      inbound.release();
      stopwatch?.lap();
      if (inbound.empty) return Drained.Empty;
      // Microtasks run once this returns. Until they have, the next job stays unclaimed: a free worker can take it,
      // and its handler does not come between this one and its reply.
      if (pending) return Drained.More;
      // After every record, since no number of quick handlers says anything of the next.
      const now = stopwatch ? stopwatch.now : performance.now();
      if (end === 0) end = now + BATCH_MS;
      else if (now > end) return Drained.More;
    }
    return inbound.empty ? Drained.Empty : Drained.Held;
  }
}
