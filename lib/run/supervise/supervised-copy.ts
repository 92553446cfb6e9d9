// What every copy of a supervised program does for the supervisor.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { Socket } from 'node:net';
import { ledger } from '../../bridge/ledger.js';
import { run } from '../../bridge/run.js';
import { stackOf } from '../../errors.js';
import { IpcChannel } from '../../ipc-channel.js';
import type { Bind } from '../../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../../node-http/node-internals.js';
import { setImmediate, setInterval } from '../../timers.js';
import type { Copy } from '../program.js';
import { speaksHttp } from '../servers.js';
import type { Watch } from '../watch.js';
import { Clients } from './clients.js';
import { type FromSupervised, OTHER_COPY_FDS, type ToSupervised } from './messages.js';

const MEMORY_CHECK_MS = 500;
const LONGEST_CHECK_MS = 250;
const REQUEST_START = 'http.server.request.start';

const checkMsFor = (handlerMs: number): number => Math.min(LONGEST_CHECK_MS, Math.ceil(handlerMs / 4));
const megabytes = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MB`;

export class SupervisedCopy implements Copy {
  protected readonly ipc: IpcChannel<FromSupervised, ToSupervised>;
  protected readonly clients = new Clients();
  private readonly isExtra: boolean;
  private hasListened = false;
  private hasWorked = false;

  constructor(
    private readonly copy: Copy,
    private readonly watch: Watch,
    fds = OTHER_COPY_FDS,
  ) {
    this.isExtra = watch.spec.workerId >= watch.spec.program.firstExtra;
    ledger.open(fds.ledger);
    this.ipc = new IpcChannel(new Socket({ fd: fds.messages }).unref(), (message) => this.onMessage(message));
    process.on('uncaughtExceptionMonitor', (error) => this.ipc.send({ type: 'threw', stack: stackOf(error) }));
    process.on('exit', () => this.clients.failStarted());
    const onRequest = (): void => {
      unsubscribe(REQUEST_START, onRequest);
      this.onWork();
    };
    subscribe(REQUEST_START, onRequest);
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    this.copy.listen(server, args, bind);
    if (!server._handle) return;
    // An extra copy has no clients of its own.
    if (!this.isExtra) this.clients.follow(server);
    if (!speaksHttp(server)) server.once('connection', () => this.onWork());
    if (!this.hasListened) this.enforceLimits();
    this.hasListened = true;
    // By then it has not thrown in its listener for `listening`, nor closed a port that it only tried.
    setImmediate(() => server._handle && this.onListening(server));
  }

  sayReady(): void {
    this.ipc.send({ type: 'ready' });
  }

  protected onListening(server: NodeServer): void {
    if (speaksHttp(server)) this.sayReady();
  }

  protected onMessage(message: ToSupervised): void {
    if (message.type === 'leave') this.leave(message.hurried, Promise.resolve());
    if (message.type === 'end') process.exit(0);
  }

  /** `closed` resolves once nothing else of this copy takes connections. */
  protected leave(hurried: boolean, closed: Promise<unknown>): void {
    const drained = this.clients.leave(hurried);
    void closed.then(async () => {
      this.ipc.send({ type: 'leaving' });
      await drained;
      this.ipc.send({ type: 'drained' });
    });
  }

  private enforceLimits(): void {
    const { maxMemoryBytes, timeouts: { handlerMs } = {} } = this.watch.spec.program.options;
    const unfit = (reason: string): void => void this.ipc.send({ type: 'unfit', reason });
    if (maxMemoryBytes) {
      setInterval(() => {
        const bytes = process.memoryUsage.rss();
        if (bytes > maxMemoryBytes) unfit(`uses ${megabytes(bytes)} of memory, more than ${megabytes(maxMemoryBytes)}`);
      }, MEMORY_CHECK_MS).unref();
    }
    if (!handlerMs) return;
    setInterval(() => {
      if (this.clients.failOverdue(handlerMs)) unfit('has a handler that took longer than timeouts.handlerMs');
    }, checkMsFor(handlerMs)).unref();
  }

  /** Until then, what holds the thread is the program's start, and no handler. */
  private onWork(): void {
    if (this.hasWorked) return;
    this.hasWorked = true;
    this.ipc.send({ type: 'worked' });
    const { counters, block, spec } = this.watch;
    const handlerMs = spec.program.options.timeouts?.handlerMs;
    if (!handlerMs) return;
    if (spec.program.stallMs === 0) run.startHeartbeat(counters, block);
    // The copy or the loop that has the client answers 504 first. It would take this one's death for a crash.
    const limitMs = this.isExtra || spec.program.managed ? handlerMs + 3 * checkMsFor(handlerMs) : handlerMs;
    const context = { model: spec.program.model, stage: undefined, workerId: spec.workerId };
    this.watch.watcher.send({ type: 'killIfStuck', worker: { block, context, stallMs: 0, handlerMs: limitMs } });
  }
}
