import { performance } from 'node:perf_hooks';
import { Drained, type Port } from '../bridge/engine.js';
import { Inbound } from '../bridge/inbound.js';
import { Kind } from '../bridge/layout.js';
import { Sender } from '../bridge/sender.js';
import { Link, type Receiver } from './link.js';

/** A batch ends after about this long, so that replies leave and timers run. */
const BATCH_MS = 1;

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
    const { inbound, link } = this;
    if (link.out.backedUp) link.out.unspill();
    let end = 0;
    for (let count = 1; inbound.next(); count++) {
      link.beat();
      const pending = link.contexts.run(this.receivers[inbound.kind], inbound);
      inbound.release();
      // Microtasks run once this returns. Until they have, the next job stays unclaimed, for a free worker to take.
      if (pending && inbound.crossesThreads) return inbound.empty ? Drained.Empty : Drained.More;
      // The clock costs as much as a short handler, so it is read after 1, 2, 4, 8 and 16 records, then every 16.
      if ((count & (count - 1) & 15) !== 0 || (count === 1 && inbound.empty)) continue;
      const now = performance.now();
      if (end === 0) end = now + BATCH_MS;
      else if (now > end) return Drained.More;
    }
    return inbound.empty ? Drained.Empty : Drained.Held;
  }
}
