import { isMainThread, threadId } from 'node:worker_threads';
import { type Admin, openAdmin } from '../monitoring/admin.js';
import { offer, type Part } from '../monitoring/reach.js';
import { noteStall } from '../monitoring/recent-stalls.js';
import type { WorkerList } from '../monitoring/worker-list.js';
import { StallLog } from '../monitoring/stall-log.js';
import { WatcherThread } from '../monitoring/watcher-thread.js';
import { printable } from '../report.js';
import type { Stall } from '../types/server.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Settings } from './settings.js';

/** A server's admin port, its log of stalls, and what commands see of it. */
export class Observer {
  private readonly log = new StallLog((text) => console.error('%s', printable(text)));
  private admin: Admin | undefined;
  /** For an app that was given directly. Its handlers run on this thread, which can then neither watch nor answer. */
  private watcher: WatcherThread | undefined;
  /** Only for such an app. */
  private counters: number | undefined;
  private withdraw: (() => void) | undefined;

  constructor(
    private readonly workerList: () => WorkerList,
    private readonly emit: (stall: Stall) => void,
    private readonly part: Required<Pick<Part, 'children' | 'addresses'>>,
  ) {}

  /** Before the workers start, so that probes are answered during a long `init`. Returns the admin URL. */
  async open(
    { url, options: { admin, stallFormat }, timeouts }: Settings,
    counterBlocks: CounterBlocks,
  ): Promise<string | undefined> {
    this.log.format = stallFormat;
    if (url) {
      this.withdraw = offer({ ...this.part, workers: () => ({ list: this.workerList(), counters: counterBlocks.fd }) });
      this.admin = admin && (await openAdmin(admin, counterBlocks.counters, this.workerList));
      return this.admin?.url;
    }
    this.counters = counterBlocks.fd;
    if (!admin && !(isMainThread && timeouts.stallMs > 0)) return undefined;
    this.watcher = this.startWatcher(this.counters);
    if (admin) return this.watcher.openAdmin(admin, this.workerList());
    await this.watcher.flush();
    return undefined;
  }

  /** The list of workers has changed. */
  refresh(): void {
    const { counters } = this;
    if (counters === undefined) return;
    const workerList = this.workerList();
    const { state, model, stallMs, workers } = workerList;
    // With nothing to watch, the thread is there for commands alone, and the start has not waited for it.
    if (state === 'ready') this.watcher ??= this.startWatcher(counters);
    if (!this.watcher) return;
    this.watcher.send({ type: 'workerList', workerList });
    if (state !== 'ready') return this.watcher.send({ type: 'stop' });
    const [{ block, workerId, stage }] = workers;
    const thread = { pid: process.pid, threadId, workerId, stage, pool: false, counters, block };
    this.watcher.send({ type: 'offer', offer: { thread, addresses: this.part.addresses() } });
    // Only of the main thread can another thread tell whether it sleeps.
    if (!isMainThread) return;
    const worker = { block, context: { model, stage, workerId }, stallMs, stallFormat: this.log.format };
    this.watcher.send({ type: 'watch', worker });
  }

  /** `again` says that it was reported while it lasted. */
  onStall(stall: Stall, again = false): void {
    noteStall(stall, again);
    this.log.add(stall);
    this.emit(stall);
  }

  async close(): Promise<void> {
    this.withdraw?.();
    await Promise.all([this.admin?.close(), this.watcher?.close()]);
  }

  private startWatcher(counters: number): WatcherThread {
    return new WatcherThread({ counters }, { onStall: (stall) => this.onStall(stall) });
  }
}
