import { type Channel, type LoopThread, type NativeStage, ports, threads } from '../bridge/engine.js';
import { type Descriptors, loopConfig, type Manifest } from '../runtime/messages.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Listeners } from './listeners.js';
import type { Loops, WorkerEnds } from './loops.js';
import type { Settings } from './settings.js';

const running = new Set<LoopThread>();

/** process.exit() runs no native clean-up, and OpenSSL frees its state under a thread that still uses it. */
const closeRunning = (): void => running.forEach((loop) => loop.close());

/** One loop for all workers, on a native thread. It starts once the first worker has said what the app is. */
export class SharedLoop implements Loops {
  readonly ownLoops = false;
  private loop: LoopThread | undefined;
  /** Of the workers that have yet to be attached. */
  private readonly channels = new Map<number, Channel>();

  constructor(
    private readonly settings: Settings,
    private readonly listeners: Listeners,
    private readonly counterBlocks: CounterBlocks,
    private readonly named: Descriptors['named'],
  ) {}

  open(block: number): WorkerEnds {
    const channel = ports.createChannel();
    this.channels.set(block, channel);
    return { listeners: [], inbox: -1, channel: channel.workerEnd };
  }

  configure(manifest: Manifest, stages: NativeStage[]): void {
    if (this.loop) return this.loop.reconfigure({ ...manifest, stages });
    const own = { block: this.counterBlocks.lend(true), listeners: this.listeners.sets[0], inbox: -1, lockStep: false };
    const config = loopConfig(this.settings, manifest, { ...own, named: this.named, sticky: this.settings.sticky });
    // Workers take the CPUs from the first on.
    this.loop = threads.startLoop(
      config,
      this.counterBlocks.fd,
      { ...manifest, stages },
      this.settings.cpus.at(-1) ?? -1,
    );
    if (running.size === 0) process.on('exit', closeRunning);
    running.add(this.loop);
  }

  attach(block: number, stage: number): void {
    this.loop?.attach(block, stage, (this.channels.get(block) as Channel).loopEnd);
    this.release(block);
  }

  retire(block: number): void {
    this.loop?.retire(block);
  }

  dismiss(block: number): void {
    this.loop?.dismiss(block);
  }

  detach(block: number): void {
    this.loop?.detach(block);
  }

  release(block: number): void {
    this.channels.get(block)?.close();
    this.channels.delete(block);
  }

  stop(): void {
    this.loop?.stop();
  }

  close(): void {
    if (!this.loop) return;
    this.loop.close();
    running.delete(this.loop);
    if (running.size === 0) process.off('exit', closeRunning);
  }
}
