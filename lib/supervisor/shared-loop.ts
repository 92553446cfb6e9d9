import { type LoopThread, type NativeStage, threads } from '../bridge/engine.js';
import { type Descriptors, loopConfig, type Manifest } from '../runtime/messages.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Listeners } from './listeners.js';
import type { Loops } from './loops.js';
import type { Settings } from './settings.js';

/** One loop for all workers, on a native thread. It starts once the first worker has said what the app is. */
export class SharedLoop implements Loops {
  readonly ownLoops = false;
  private loop: LoopThread | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly listeners: Listeners,
    private readonly counterBlocks: CounterBlocks,
    private readonly named: Descriptors['named'],
  ) {}

  open(): Pick<Descriptors, 'listeners' | 'inbox'> {
    return { listeners: [], inbox: -1 };
  }

  configure(manifest: Manifest, stages: NativeStage[]): void {
    if (this.loop) return this.loop.reconfigure({ ...manifest, stages });
    const own = { block: this.counterBlocks.lend(true), listeners: this.listeners.sets[0], inbox: -1, lockStep: false };
    const config = loopConfig(this.settings, manifest, { ...own, named: this.named });
    // Workers take the CPUs from the first on.
    this.loop = threads.startLoop(
      config,
      this.counterBlocks.fd,
      { ...manifest, stages },
      this.settings.cpus.at(-1) ?? -1,
    );
  }

  attach(block: number, stage: number, channel: number): void {
    this.loop?.attach(block, stage, channel);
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

  // Its channel goes with whoever ends last.
  release(): void {}

  stop(): void {
    this.loop?.stop();
  }

  close(): void {
    this.loop?.close();
  }
}
