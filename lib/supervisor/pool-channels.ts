import { type Channel, ports } from '../bridge/engine.js';
import type { FromWorker } from '../runtime/messages.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Settings } from './settings.js';
import type { SupervisedWorker } from './supervised-worker.js';

/** A loop sends to at most this many workers, so that channels do not grow with the square of the cores. */
const REACH = 8;
const OVERRUN_CHECK_MS = 50;

/** The way from one loop to one worker of the pool. */
interface Joint {
  loop: SupervisedWorker;
  worker: SupervisedWorker;
  channel: Channel;
  /** Those of the two that may yet use the channel's descriptors. */
  opening: Set<SupervisedWorker>;
}

/** Joins the loops of one version of the app to the pool that they share. */
export class PoolChannels {
  private readonly members = new Set<SupervisedWorker>();
  /** By the block in which the loop counts that worker's jobs. */
  private readonly joints = new Map<number, Joint>();
  private disbanded = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly counterBlocks: CounterBlocks,
  ) {}

  /** Where the jobs of a pool's worker are counted. */
  blocksOf(worker: SupervisedWorker): number[] {
    return [...this.joints].flatMap(([block, joint]) => (joint.worker === worker ? block : []));
  }

  /** It has been told to start. */
  add(member: SupervisedWorker): void {
    const others = [...this.members].filter(
      ({ context, dismissed }) => context.pool !== member.context.pool && !dismissed,
    );
    this.members.add(member);
    if (this.settings.timeouts.handlerMs > 0) this.timer ??= setInterval(() => this.passOverruns(), OVERRUN_CHECK_MS);
    for (const other of others) {
      if (member.context.pool) this.join(other, member);
      else this.join(member, other);
    }
  }

  /** From here on, the pool works until its loops have finished. */
  disband(): void {
    this.disbanded = true;
  }

  retire(worker: SupervisedWorker): void {
    if (this.disbanded) return;
    for (const block of this.blocksOf(worker)) this.joints.get(block)?.loop.runner.send({ type: 'retire', block });
  }

  /** It has ended, or is being terminated. */
  remove(member: SupervisedWorker): void {
    const wasMember = this.members.delete(member);
    if (this.members.size === 0) this.timer = void clearInterval(this.timer);
    for (const [block, joint] of this.joints) {
      if (joint.loop !== member && joint.worker !== member) continue;
      if (wasMember) (joint.loop === member ? joint.worker : joint.loop).runner.send({ type: 'part', block });
      if (member.state !== 'ended') continue;
      this.onOpened(joint, member);
      if (joint.loop === member) this.drop(block);
    }
  }

  onMessage(from: SupervisedWorker, { type, block }: Extract<FromWorker, { block: number }>): void {
    const joint = this.joints.get(block);
    if (joint && type === 'joined') this.onOpened(joint, from);
    if (joint?.loop === from && type === 'parted') this.drop(block);
  }

  private join(loop: SupervisedWorker, worker: SupervisedWorker): void {
    const { workers: loops, pool } = this.settings.plan;
    const size = pool?.workers ?? 0;
    const index = worker.context.workerId - loops;
    const first = Math.floor((loop.context.workerId * size) / loops);
    const trial = index === size;
    if (!trial && (index - first + size) % size >= Math.max(REACH, size / loops)) return;
    const channel = ports.createChannel();
    const block = this.counterBlocks.lendApart();
    this.joints.set(block, { loop, worker, channel, opening: new Set([loop, worker]) });
    worker.runner.send({ type: 'join', block, trial, channel: channel.workerEnd });
    loop.runner.send({ type: 'join', block, trial, channel: channel.loopEnd });
  }

  private onOpened({ opening, channel }: Joint, member: SupervisedWorker): void {
    if (opening.delete(member) && opening.size === 0) channel.close();
  }

  /** The loop writes to the block no more. */
  private drop(block: number): void {
    const joint = this.joints.get(block) as Joint;
    this.joints.delete(block);
    this.counterBlocks.takeBackApart(block);
    if (joint.opening.size === 0) return;
    this.onOpened(joint, joint.loop);
    // A thread that has yet to read its message must not find other files under these numbers.
    void joint.worker.ended.then(() => this.onOpened(joint, joint.worker));
  }

  /** A worker's watchdog looks at the worker's own block. */
  private passOverruns(): void {
    const { counters } = this.counterBlocks;
    for (const [block, { worker }] of this.joints) {
      if (this.members.has(worker) && counters.get(block, 'overruns') > 0)
        counters.cell(worker.block, 'overruns')[0] = 1;
    }
  }
}
