// The first copy's servers, when there are other copies.
import { performance } from 'node:perf_hooks';
import { processes } from '../bridge/processes.js';
import type { Endpoint } from '../bridge/run.js';
import { report } from '../report.js';
import type { CounterBlocks } from '../supervisor/counter-blocks.js';
import { Copies, type Servers } from './copies.js';
import { keyOf, type ServerNews, type ToCopy } from './copy-messages.js';
import type { ManagedMode } from './managed/mode.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import { offload } from './offload/offloader.js';
import { Taker } from './offload/taker.js';
import { FirstStart } from './once/first-start.js';
import type { CopyPlan } from './plan.js';
import { type Acceptor, type Listening, listenNatively, openPort, speaksHttp, tracksConnections } from './servers.js';
import { handOut, keepAll, type Spreader } from './spreaders.js';
import { clearInterval, clearTimeout, setInterval, setTimeout } from '../timers.js';
import type { Watch } from './watch.js';

const DRAIN_MS = 10;
const LEFT = '. So the first copy takes all of its requests';

interface Shared {
  server: NodeServer;
  address: Endpoint | undefined;
  /** Undefined for a server that is the first copy's alone. */
  spreader: Spreader | undefined;
  /** The copies that have connections of it, or may get some. */
  sharers: Set<number>;
  startMs: number;
  /** Until an extra copy has the server. */
  unclaimed?: Listening;
  /** With these the first copy takes the offloaded requests itself. */
  takers?: Taker[];
}

export class SharedServers implements Servers {
  readonly copies: Copies;
  private readonly start: FirstStart;
  private readonly shared = new Map<string, Shared>();
  /** Both ends of each, by key. They last, as a program may listen again while requests from before still wait. */
  private readonly queues = new Map<string, [write: number, read: number][]>();
  private readonly extended = new WeakSet<NodeServer>();

  constructor(
    private readonly plan: CopyPlan,
    private readonly watch: Watch,
    private readonly blocks: CounterBlocks,
    private readonly managed: ManagedMode | undefined,
    onChange: () => void,
  ) {
    this.start = new FirstStart(watch.spec.program);
    this.copies = new Copies(watch.spec, watch.table, plan, this, onChange);
  }

  get wanted(): boolean {
    return [...this.shared.values()].some(({ spreader }) => spreader);
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    const key = keyOf(server, args);
    const shared: Shared = {
      server,
      address: undefined,
      spreader: undefined,
      sharers: new Set(),
      startMs: performance.now(),
    };
    const alone = (listening: Listening): Acceptor =>
      this.managed?.open(listening) ?? openPort(listening, { listener: listening.fd }, this.watch);
    if (!speaksHttp(server)) bind(args);
    else if (key === undefined) listenNatively(server, args, bind, alone);
    else
      listenNatively(
        server,
        args,
        bind,
        (listening) => this.open(key, shared, listening),
        LEFT + (this.managed?.consequence ?? ''),
      );
    this.start.onListen(server, key, shared.spreader !== undefined);
    const address = server.address();
    if (key === undefined || address === null) return;
    if (typeof address === 'object') shared.address = address;
    this.shared.set(key, shared);
    this.copies.tell((workerId) => this.termsFor(key, shared, workerId));
    if (shared.spreader) this.copies.start();
  }

  introduce(workerId: number): ToCopy[] {
    return [...this.shared].map(([key, shared]) => this.termsFor(key, shared, workerId));
  }

  onMessage(workerId: number, message: ServerNews): void {
    const shared = this.shared.get(message.key);
    if (!shared?.spreader) return;
    if (workerId >= this.plan.spread) return this.onExtraNews(shared, message);
    if (message.type === 'drained') return void shared.sharers.delete(workerId);
    if (message.type === 'joined' && shared.server.listening) shared.sharers.add(workerId);
    shared.spreader.setServing(workerId, message.type === 'joined');
    // Its inbox or its channel has gone, and its program may listen again.
    if (message.type === 'left' && shared.server.listening) {
      this.copies.send(workerId, this.termsFor(message.key, shared, workerId));
    }
  }

  onGone(workerId: number): void {
    for (const { spreader, sharers } of this.shared.values()) {
      spreader?.setServing(workerId, false, true);
      sharers.delete(workerId);
    }
  }

  private onExtraNews(shared: Shared, { type, key }: ServerNews): void {
    const { unclaimed, address } = shared;
    if (type === 'joined') this.leaveToExtras(shared);
    if (type !== 'lacks' || !unclaimed || shared.takers) return;
    const name = address ? `port ${address.port}` : shared.server.address();
    report('no extra copy has opened %s, so the first copy runs its offloaded requests until one does', name);
    shared.takers = this.queues.get(key)?.map(([, read]) => new Taker(read, unclaimed, false).unref());
  }

  private leaveToExtras(shared: Shared): void {
    for (const taker of shared.takers ?? []) taker.close();
    shared.takers = shared.unclaimed = undefined;
  }

  private termsFor(key: string, { address, spreader, startMs }: Shared, workerId: number): ToCopy {
    const isExtra = workerId >= this.plan.spread;
    const queues = spreader ? (this.queues.get(key) ?? []).map((ends) => ends[Number(isExtra)]) : [];
    return {
      type: 'server',
      terms: { key, address, source: isExtra ? undefined : spreader?.sourceFor(workerId), queues, startMs },
    };
  }

  private open(key: string, shared: Shared, listening: Listening): Acceptor {
    const { plan, watch } = this;
    const { server } = listening;
    if (plan.extra > 0) {
      const count = watch.spec.program.model === 'auto' ? 2 : 1;
      const queues = this.queues.get(key) ?? Array.from({ length: count }, () => processes.createSocketPair());
      this.queues.set(key, queues);
      shared.unclaimed = listening;
      offload(
        server,
        queues.map(([write]) => write),
        watch,
        () => this.copies.onLongWait(),
      );
    }
    const spreader =
      this.managed?.open(listening) ??
      (plan.spread > 1 ? handOut(listening, watch, this.blocks) : keepAll(listening, watch));
    shared.spreader = spreader;
    if (plan.spread > 1) this.extend(server);
    return {
      hold: (on) => spreader.hold(on),
      present: (credentials) => spreader.present(credentials),
      stopListening: () => {
        // A supervisor has listeners too, and keeps the grace itself.
        const endsItsOwn = !watch.spec.program.supervised && this.copies.isSignalled && tracksConnections(server);
        spreader.stopListening();
        this.copies.tell(() => ({ type: 'closing', key }));
        this.drain(key, shared, spreader, endsItsOwn);
      },
    };
  }

  /**
   * A server has not closed while another copy still answers one of its clients. A program that is shutting down and
   * `endsItsOwn` connections cannot reach those, and would wait for them for ever.
   */
  private drain(key: string, shared: Shared, spreader: Spreader, endsItsOwn: boolean): void {
    const { server, sharers } = shared;
    const onClose = (): void => {
      this.leaveToExtras(shared);
      if (this.shared.get(key) !== shared) return;
      this.shared.delete(key);
      this.copies.tell(() => ({ type: 'closed', key }));
    };
    server.prependOnceListener('close', onClose);
    if (this.plan.spread === 1) return;
    server._connections++;
    const closeOthers = (): void => {
      report(
        'timeouts.graceMs has passed since close(), so the other copies close the connections that they still have',
      );
      this.copies.tell(() => ({ type: 'closeConnections', key, idleOnly: false }));
    };
    const grace = endsItsOwn ? setTimeout(closeOthers, this.watch.spec.program.graceMs) : undefined;
    const looking = setInterval(() => {
      // A server that listens again has the same connections, under its new terms.
      if (sharers.size > 0 && this.shared.get(key) === shared) return;
      spreader.onDrained?.();
      clearInterval(looking);
      clearTimeout(grace);
      server._connections--;
      server._emitCloseIfDrained();
    }, DRAIN_MS);
  }

  /** node:http knows only of the connections that this copy serves. */
  private extend(server: NodeServer): void {
    if (this.extended.has(server)) return;
    this.extended.add(server);
    for (const name of ['closeIdleConnections', 'closeAllConnections'] as const) {
      const original = server[name];
      const idleOnly = name === 'closeIdleConnections';
      server[name] = () => {
        original.call(server);
        for (const [key, shared] of this.shared) {
          if (shared.server !== server) continue;
          this.copies.tell(() => ({ type: 'closeConnections', key, idleOnly }));
        }
      };
    }
  }
}
