// The copy that the command has started. It owns the program's ports, and the other copies.
import { Counters } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import type { Roster } from '../observe/roster.js';
import { report } from '../report.js';
import { guardHandOvers } from './children.js';
import type { Fronts } from './fronts.js';
import type { Bind } from './listen.js';
import type { ListenArguments, NodeServer } from './node-internals.js';
import type { Program, RunOptions } from './options.js';
import { listenNatively, openPort, speaksHttp } from './servers.js';
import { blockOf, Watch } from './watch.js';

export class FirstCopy {
  private readonly watch: Watch;
  private readonly startedAt = process.hrtime.bigint();
  private readonly listening = new Set<NodeServer>();
  private hasListened = false;
  private fronts: Fronts | undefined;

  constructor(
    private readonly program: Program,
    private readonly options: RunOptions,
  ) {
    this.watch = new Watch({ program, workerId: 0, counters: Counters.create(), metrics: undefined });
    guardHandOvers();
  }

  async prepare(): Promise<void> {
    const { program, options, watch } = this;
    if (options.admin) watch.count((await import('../metrics/place.js')).createTable());
    const plan = (await import('./options.js')).planOf(options, () => host.usableCpuCount());
    if (plan) {
      if (options.model === 'auto') {
        plan.counters = watch.counters;
        report('each of %d copies has its own memory, and routes move between them', plan.spread + plan.extra);
      } else if (plan.spread > 1 && options.sticky === undefined) {
        report('each of %d copies has its own memory. --sticky keeps a client with one', plan.spread);
      }
      if (plan.spread > 1 && !options.model) program.model = 'symped';
      program.firstExtra = plan.spread;
      program.pins = plan.offload.map((route) => ({ ...route, offloaded: true }));
      const { Fronts } = await import('./fronts.js');
      this.fronts = new Fronts(program, plan, watch, () => this.refresh());
    }
    watch.followRoutes();
    if (options.admin) report('admin on %s', await watch.openAdmin(options.admin, this.roster()));
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    const isHttp = speaksHttp(server);
    if (this.fronts) this.fronts.listen(server, args, bind);
    else if (isHttp) listenNatively(server, args, bind, (listening) => openPort(listening, this.watch, false));
    else bind(args);
    const handle = server._handle;
    if (!isHttp || !handle) return;
    const { close } = handle;
    handle.close = (callback) => {
      this.listening.delete(server);
      this.refresh();
      close.call(handle, callback);
    };
    this.listening.add(server);
    this.hasListened = true;
    this.watch.start();
    this.refresh();
  }

  private refresh(): void {
    if (this.options.admin) this.watch.tell(this.roster());
  }

  private roster(): Roster {
    const copies = [{ workerId: 0, pid: process.pid, restarts: 0 }, ...(this.fronts?.copies.list() ?? [])];
    const workers = copies.map((copy) => ({
      ...copy,
      stage: undefined,
      block: blockOf(copy.workerId),
      blocks: [blockOf(copy.workerId)],
    }));
    return {
      model: this.program.model,
      state: this.listening.size > 0 ? 'ready' : this.hasListened ? 'draining' : 'starting',
      failing: this.fronts?.copies.failing ?? 0,
      entryBlocks: workers.slice(0, this.program.firstExtra).map(({ block }) => block),
      stallMs: this.program.stallMs,
      startedAt: this.startedAt,
      ownLoops: true,
      restarts: workers.reduce((sum, { restarts }) => sum + restarts, 0),
      blocks: workers.map(({ block }) => block),
      workers,
      stages: [],
      relays: [],
      metricTables: [this.watch.spec.metrics ?? []].flat(),
    };
  }
}
