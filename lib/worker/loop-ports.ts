import type { ChannelEnd, RemotePort } from '../bridge/engine.js';
import { giveWayToLoops } from '../runtime/placement/tracing.js';
import type { Executor } from '../runtime/executor.js';
import type { Link } from '../runtime/link.js';
import type { WorkerSpec } from '../runtime/messages.js';
import type { RequestHead } from '../types/app.js';
import { joinLoop } from './join-loop.js';

/** The ports of a pool's worker: one to each loop that it serves. To a stall's probe, they look like one link. */
export class LoopPorts {
  private readonly all = new Map<number, { port: RemotePort; link: Link }>();
  private onEmpty: (() => void) | undefined;

  constructor(
    private readonly spec: WorkerSpec,
    private readonly beats: Float64Array,
    private readonly serve: (executor: Executor) => void,
  ) {
    giveWayToLoops();
  }

  get running(): RequestHead | undefined {
    return [...this.all.values()].find(({ link }) => link.running)?.link.running;
  }

  get held(): Link['held'] {
    return [...this.all.values()].flatMap(({ link }) => link.held);
  }

  get stopwatch(): Link['stopwatch'] {
    return [...this.all.values()].at(0)?.link.stopwatch;
  }

  open(name: number, channel: ChannelEnd): void {
    const { descriptors, block } = this.spec;
    const { port, executor } = joinLoop(descriptors.counters, block, this.beats, channel, () => this.close(name));
    this.serve(executor);
    this.all.set(name, { port, link: executor.link });
  }

  /** Its loop has nothing more for it, or has gone. */
  close(name: number): void {
    const closed = this.all.get(name);
    this.all.delete(name);
    closed?.port.close();
    closed?.link.abortAll();
    if (this.all.size === 0) this.onEmpty?.();
  }

  closeAll(): void {
    for (const name of this.all.keys()) this.close(name);
  }

  /** `onEmpty` is called once no loop is left. */
  stop(closing: boolean, onEmpty: () => void): void {
    this.onEmpty = onEmpty;
    for (const { link } of this.all.values()) link.stop(closing);
    if (this.all.size === 0) onEmpty();
  }
}
