// The copy that the command has started. It owns the program's ports, and the other copies.
import type Cluster from 'node:cluster';
import type { AddressInfo } from 'node:net';
import { host } from '../bridge/host.js';
import { run } from '../bridge/run.js';
import type { WorkerList } from '../monitoring/worker-list.js';
import { report } from '../report.js';
import { CounterBlocks } from '../supervisor/counter-blocks.js';
import type { AdminOptions } from '../types/options.js';
import { guardHandOvers } from '../node-http/children.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import type { LoopHost, ManagedMode } from './managed/mode.js';
import type { Program, RunOptions } from './options.js';
import { type Acceptor, type Listening, listenNatively, openPort, speaksHttp } from './servers.js';
import type { SharedServers } from './shared-servers.js';
import { blockOf, Watch } from './watch.js';

export class FirstCopy {
  readonly watch: Watch;
  private readonly startedAt = process.hrtime.bigint();
  private readonly listening = new Set<NodeServer>();
  private hasListened = false;
  private readonly blocks = new CounterBlocks();
  private managed: ManagedMode | undefined;
  private shared: SharedServers | undefined;
  private forked = (): number[] => [];

  constructor(
    private readonly program: Program,
    private readonly options: RunOptions,
    /** How often a supervisor has replaced the program. */
    private readonly restarts = 0,
  ) {
    this.watch = new Watch(
      { program, workerId: 0, counters: this.blocks.fd, metrics: undefined },
      this.blocks.counters,
    );
    guardHandOvers();
  }

  /** `loops` are the supervisor's, if there is one. */
  async prepare(loops?: LoopHost): Promise<void> {
    const { program, options, watch } = this;
    if (options.admin) watch.count((await import('../monitoring/metrics/place.js')).createTable());
    const { planOf, isManaged } = await import('./plan.js');
    const plan = planOf(options, () => host.usableCpuCount());
    program.managed = isManaged(plan);
    if (program.managed)
      this.managed = new (await import('./managed/mode.js')).ManagedMode(options, plan, watch, loops);
    if (plan.spread + plan.extra > 1) {
      if (options.model === 'auto') {
        program.trialCopy = plan.spread + plan.extra - 1;
        report('routes move between %d copies', plan.spread + plan.extra);
      } else if (plan.spread > 1 && options.sticky === undefined) {
        report('%d copies share the traffic. --sticky keeps a client with one', plan.spread);
      }
      if (plan.spread > 1 && !options.model) program.model = 'symped';
      program.firstExtra = plan.spread;
      program.pins = plan.pins;
      program.queueLimit *= plan.extra;
      const { SharedServers } = await import('./shared-servers.js');
      this.shared = new SharedServers(plan, watch, this.blocks, this.managed, () => this.refresh());
    }
    watch.followRoutes();
  }

  /** On the socket `fd`, if that is bound already. Resolves with its URL. */
  openAdmin(fd?: number): Promise<string | undefined> {
    return this.watch.watcher.openAdmin({ ...(this.options.admin as AdminOptions), fd }, this.workerList());
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    const isHttp = speaksHttp(server);
    const open = (listening: Listening): Acceptor =>
      this.managed?.open(listening) ?? openPort(listening, { listener: listening.fd }, this.watch);
    if (this.shared) this.shared.listen(server, args, bind);
    else if (isHttp) listenNatively(server, args, bind, open, this.managed?.consequence);
    else bind(args);
    const handle = server._handle;
    if (!isHttp || !handle) return;
    this.applySocketOptions(server, handle.fd);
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

  /** In the primary of node:cluster, so that commands reach its workers. */
  followWorkers(cluster: typeof Cluster): void {
    this.forked = () => Object.values(cluster.workers ?? {}).map((worker) => worker?.process.pid ?? 0);
    cluster.on('listening', () => {
      this.watch.watcher.send({ type: 'offer', offer: {} });
      this.refresh();
    });
  }

  /** Connections inherit them from the listener. */
  private applySocketOptions(server: NodeServer, fd: number): void {
    const { socket, port } = this.options;
    const isMeant = port === undefined ? this.listening.size === 0 : (server.address() as AddressInfo).port === port;
    if (!socket || !isMeant) return;
    run.configure(fd, socket);
    if (socket.backlog) run.listen(fd, socket.backlog);
  }

  private refresh(): void {
    this.watch.tell((watcher) => {
      const workerList = this.workerList();
      const children = [...workerList.workers.map(({ pid }) => pid), ...this.forked()];
      const addresses = [...this.listening].flatMap((server) => {
        const address = server.address();
        return typeof address === 'string' ? address : address ? String(address.port) : [];
      });
      watcher.send({ type: 'workerList', workerList });
      watcher.send({ type: 'offer', offer: { children, addresses } });
    });
  }

  private workerList(): WorkerList {
    const copies = [{ workerId: 0, pid: process.pid, restarts: this.restarts }, ...(this.shared?.copies.list() ?? [])];
    const workers = copies.map((copy) => ({
      ...copy,
      stage: undefined,
      block: blockOf(copy.workerId),
      blocks: [blockOf(copy.workerId)],
    }));
    return {
      model: this.program.model,
      state: this.listening.size > 0 ? 'ready' : this.hasListened ? 'draining' : 'starting',
      failing: this.shared?.copies.failing ?? 0,
      entryBlocks: workers.slice(0, this.program.firstExtra).map(({ block }) => block),
      stallMs: this.program.stallMs,
      startedAt: this.startedAt,
      ownLoops: true,
      restarts: workers.reduce((sum, { restarts }) => sum + restarts, 0),
      blocks: workers.map(({ block }) => block),
      workers,
      stages: [],
      relays: [],
      loopCounters: this.managed?.host.counters,
      metricTables: [this.watch.spec.metrics ?? []].flat(),
    };
  }
}
