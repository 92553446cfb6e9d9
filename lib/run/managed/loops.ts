// Runs the loops of managed mode, each on a native thread: in the first copy, or in the supervisor if there is one.
// There a loop outlasts the releases, so it keeps its connections, and answers what it can while none runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { bus } from '../../bridge/bus.js';
import { nowMs } from '../../bridge/clock.js';
import { type LoopManifest, type LoopThread, threads } from '../../bridge/engine.js';
import { CounterBlocks } from '../../supervisor/counter-blocks.js';
import type { PortableConfig } from './settings.js';

const QUEUE_CHECK_MS = 2;

/** From a program's first copy, about one of its servers. */
export type LoopRequest =
  /** With the listening socket. For a loop that runs already, only the manifest counts. */
  | { type: 'open'; config: PortableConfig; manifest: LoopManifest }
  /** With the loop's end of a channel. */
  | { type: 'attach'; workerId: number }
  /** That copy takes no more requests; it has died. */
  | { type: 'retire' | 'detach'; workerId: number }
  /** The server has begun to close, and has closed. */
  | { type: 'stop' | 'part' };

/** A program may close a port and listen on it again, while requests are under way. Each time has a higher `turn`. */
export type LoopCommand = LoopRequest & { turn: number };

interface Worker {
  /** Whatever stands for its release. */
  owner: object;
  turn: number;
  workerId: number;
  block: number;
}

interface Running {
  key: string;
  thread: LoopThread;
  workers: Worker[];
  /** The releases whose server is open, and those that have still to part, with their last turn. */
  serving: Set<object>;
  owners: Map<object, number>;
  stopped: boolean;
}

export class Loops {
  readonly blocks = new CounterBlocks();
  private readonly named = bus.create();
  private running: Running[] = [];
  private readonly leaving = new WeakSet<object>();

  /** `isKept` tells whether a later release may want that server's port. */
  constructor(private readonly isKept: (key: string) => boolean = () => false) {
    // process.exit() runs no native clean-up. This sends the last replies, too.
    process.on('exit', () => this.running.forEach(({ thread }) => thread.close()));
  }

  /** The descriptors stay the caller's. */
  run(owner: object, key: string, command: LoopCommand, fds: number[]): void {
    if (command.type === 'open') return this.open(owner, key, command, fds[0]);
    const loop = this.running.findLast((each) => each.key === key && each.owners.has(owner));
    if (!loop) return;
    const own = loop.workers.filter((worker) => worker.owner === owner && worker.turn === command.turn);
    const isLast = loop.owners.get(owner) === command.turn;
    const named = 'workerId' in command ? own.filter(({ workerId }) => workerId === command.workerId) : own;
    if (command.type === 'attach') this.attach(loop, { owner, turn: command.turn, workerId: command.workerId }, fds);
    else if (command.type === 'stop') loop.serving.delete(owner);
    if (command.type === 'retire' || (command.type === 'stop' && !this.stopIfUnwanted(loop))) this.retire(loop, named);
    if (command.type === 'detach' || command.type === 'part') this.detach(loop, named);
    if (command.type === 'part' && isLast) this.part(loop, owner);
  }

  /** That release gets no more requests. Resolves once it has begun those that it was given, or at `deadline`. */
  async retireAll(owner: object, deadline: number): Promise<void> {
    const ownOf = ({ workers }: Running): Worker[] => workers.filter((worker) => worker.owner === owner);
    const hasQueue = ({ block }: Worker): boolean => this.blocks.counters.cell(block, 'queued')[0] > 0;
    this.leaving.add(owner);
    for (const loop of this.running) this.retire(loop, ownOf(loop));
    while (this.running.flatMap(ownOf).some(hasQueue) && nowMs() < deadline) await sleep(QUEUE_CHECK_MS);
  }

  /** Its first copy has died, or with `all`, every one. */
  onDeath(owner: object, all: boolean): void {
    for (const loop of this.running) {
      this.detach(
        loop,
        loop.workers.filter((worker) => worker.owner === owner && (all || worker.workerId === 0)),
      );
      if (all) this.part(loop, owner);
    }
  }

  /** After a change to what `isKept` says. */
  review(): void {
    for (const loop of this.running) if (this.stopIfUnwanted(loop) && loop.owners.size === 0) this.close(loop);
  }

  private open(
    owner: object,
    key: string,
    { config, manifest, turn }: LoopCommand & { type: 'open' },
    fd: number,
  ): void {
    if (this.leaving.has(owner)) return;
    let loop = this.running.find((each) => each.key === key && !each.stopped);
    if (loop) loop.thread.reconfigure(manifest);
    else {
      const own = { block: this.blocks.lend(true), listeners: [fd], named: this.named };
      const thread = threads.startLoop({ ...config, ...own }, this.blocks.fd, manifest, -1);
      thread.unref();
      loop = { key, thread, workers: [], serving: new Set(), owners: new Map(), stopped: false };
      this.running.push(loop);
    }
    loop.serving.add(owner);
    loop.owners.set(owner, turn);
  }

  private attach(loop: Running, fresh: Omit<Worker, 'block'>, [memory, bell, rope]: number[]): void {
    const { owner, turn, workerId } = fresh;
    const isIt = (worker: Worker): boolean => worker.owner === owner && worker.workerId === workerId;
    this.detach(
      loop,
      loop.workers.filter((worker) => isIt(worker) && worker.turn === turn),
    );
    // The loops share a table of sticky keys, which names a copy by its block. An earlier turn may have that here.
    const isFree = ({ block }: Worker): boolean => !loop.workers.some((worker) => worker.block === block);
    const block =
      this.running
        .flatMap(({ workers }) => workers)
        .filter(isIt)
        .find(isFree)?.block ?? this.blocks.lendApart();
    loop.workers.push({ ...fresh, block });
    loop.thread.attach(block, 0, { memory, bell, rope });
    if (this.leaving.has(owner)) loop.thread.retire(block);
  }

  private retire({ thread }: Running, workers: Worker[]): void {
    for (const { block } of workers) thread.retire(block);
  }

  private detach(loop: Running, workers: Worker[]): void {
    loop.workers = loop.workers.filter((worker) => !workers.includes(worker));
    for (const { block } of workers) {
      loop.thread.detach(block);
      const isUsed = this.running.some((other) => other.workers.some((worker) => worker.block === block));
      if (!isUsed) this.blocks.takeBackApart(block);
    }
  }

  private part(loop: Running, owner: object): void {
    loop.serving.delete(owner);
    loop.owners.delete(owner);
    this.review();
  }

  private stopIfUnwanted(loop: Running): boolean {
    if (!loop.stopped && loop.serving.size === 0 && !this.isKept(loop.key)) {
      loop.stopped = true;
      loop.thread.stop();
    }
    return loop.stopped;
  }

  private close(loop: Running): void {
    loop.thread.close();
    this.running = this.running.filter((other) => other !== loop);
  }
}
