import { once } from 'node:events';
import { join } from 'node:path';
import { isMainThread, Worker } from 'node:worker_threads';
import { type Admin, openAdmin } from '../observe/admin.js';
import type { MonitorSpec } from '../observe/monitor-main.js';
import type { Roster } from '../observe/roster.js';
import { StallLog } from '../observe/stall-log.js';
import { printable, report } from '../report.js';
import type { Stall } from '../types/server.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Settings } from './settings.js';

/** A server's admin port and its log of stalls. */
export class Observer {
  private readonly log = new StallLog((text) => console.error('%s', printable(text)));
  private admin: Admin | undefined;
  private monitor: Worker | undefined;

  constructor(
    private readonly roster: () => Roster,
    private readonly emit: (stall: Stall) => void,
  ) {}

  /** Before the workers start, so that probes are answered during a long `init`. Returns the admin URL. */
  async open(
    { url, options: { admin }, timeouts }: Settings,
    counterBlocks: CounterBlocks,
  ): Promise<string | undefined> {
    if (url) {
      this.admin = admin && (await openAdmin(admin, counterBlocks.counters, this.roster));
      return this.admin?.url;
    }
    // Only of the main thread can another thread tell whether it sleeps.
    const stallMs = isMainThread ? timeouts.stallMs : 0;
    if (!admin && stallMs === 0) return undefined;
    const workerData: MonitorSpec = { counters: counterBlocks.fd, admin, stallMs, roster: this.roster() };
    const monitor = (this.monitor = new Worker(join(__dirname, '../observe/monitor-main.js'), {
      workerData,
      execArgv: [],
    }));
    const [adminUrl] = (await once(monitor, 'message')) as [string | undefined];
    monitor.on('message', (stall: Stall) => this.onStall(stall));
    monitor.on('error', (error) => report('stall reports and the admin port have failed:', error));
    monitor.unref();
    return adminUrl;
  }

  /** The roster has changed. */
  refresh(): void {
    this.monitor?.postMessage(this.roster());
  }

  onStall(stall: Stall): void {
    this.log.add(stall);
    this.emit(stall);
  }

  async close(): Promise<void> {
    await Promise.all([this.admin?.close(), this.monitor?.terminate()]);
  }
}
