import { isMainThread } from 'node:worker_threads';
import { type Admin, openAdmin } from '../monitoring/admin.js';
import type { WorkerList } from '../monitoring/worker-list.js';
import { StallLog } from '../monitoring/stall-log.js';
import { WatcherThread } from '../monitoring/watcher-thread.js';
import { printable } from '../report.js';
import type { Stall } from '../types/server.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Settings } from './settings.js';

/** A server's admin port and its log of stalls. */
export class Observer {
  private readonly log = new StallLog((text) => console.error('%s', printable(text)));
  private admin: Admin | undefined;
  /** For an app that was given directly. Its handlers run on this thread, which can then neither watch nor answer. */
  private watcher: WatcherThread | undefined;

  constructor(
    private readonly workerList: () => WorkerList,
    private readonly emit: (stall: Stall) => void,
  ) {}

  /** Before the workers start, so that probes are answered during a long `init`. Returns the admin URL. */
  async open(
    { url, options: { admin, stallFormat }, timeouts }: Settings,
    counterBlocks: CounterBlocks,
  ): Promise<string | undefined> {
    this.log.format = stallFormat;
    if (url) {
      this.admin = admin && (await openAdmin(admin, counterBlocks.counters, this.workerList));
      return this.admin?.url;
    }
    if (!admin && !(isMainThread && timeouts.stallMs > 0)) return undefined;
    this.watcher = new WatcherThread({ counters: counterBlocks.fd }, (stall) => this.onStall(stall));
    if (admin) return this.watcher.openAdmin(admin, this.workerList());
    await this.watcher.flush();
    return undefined;
  }

  /** The list of workers has changed. */
  refresh(): void {
    if (!this.watcher) return;
    const workerList = this.workerList();
    const { state, model, stallMs, workers } = workerList;
    this.watcher.send({ type: 'workerList', workerList });
    // Only of the main thread can another thread tell whether it sleeps.
    if (state !== 'ready' || !isMainThread) return this.watcher.send({ type: 'stop' });
    const [{ block, workerId, stage }] = workers;
    const worker = { block, context: { model, stage, workerId }, stallMs, stallFormat: this.log.format };
    this.watcher.send({ type: 'watch', worker });
  }

  onStall(stall: Stall): void {
    this.log.add(stall);
    this.emit(stall);
  }

  async close(): Promise<void> {
    await Promise.all([this.admin?.close(), this.watcher?.close()]);
  }
}
