// Starts the copies beyond the first, replaces those that die, adds some while all are busy, and ends them with the first.
import { nowMs } from '../bridge/clock.js';
import type { Counters } from '../bridge/counters.js';
import { Table } from '../monitoring/metrics/table.js';
import { isHeldFor } from '../monitoring/readiness.js';
import { report } from '../report.js';
import { Backoff } from '../supervisor/backoff.js';
import { Sources } from '../supervisor/sources.js';
import { listModules } from '../worker/list-modules.js';
import type { FromCopy, ServerNews, ToCopy } from './copy-messages.js';
import { CopyProcess } from './copy-process.js';
import { type FirstEnd, shareFromFirst } from './libraries/link.js';
import { LONG_WAIT_MS } from './offload/queue.js';
import { abandonJobs } from './offload/sent-job.js';
import { intercept } from './once/calls.js';
import { facts, onNews } from './once/facts.js';
import { ENDING_SIGNALS, PASSED_SIGNALS } from './once/handlers.js';
import type { CopyPlan } from './plan.js';
import { setImmediate, setInterval, setTimeout } from '../timers.js';
import { blockOf, type WatchSpec } from './watch.js';

/** A copy that has lived this long is replaced at once. */
const STEADY_MS = 5000;
const LONGEST_PAUSE_MS = 10_000;
/** How many extra copies may be added, and how long they stay after the last request that had to wait. */
const MOST_ADDED = 4;
const ADDED_STAY_MS = 60_000;
const CHECK_MS = 250;

interface Copy {
  workerId: number;
  process: CopyProcess | undefined;
  /** Whether it has been sent `start`, and has gone on to serve. */
  state: 'spawned' | 'starting' | 'serving';
  restarts: number;
  backoff: Backoff;
}

/** The program's servers, as far as the copies' lives concern them. */
export interface Servers {
  /** Whether any is open, or still has requests. */
  readonly wanted: boolean;
  /** What a copy that starts has to know of them. */
  introduce(workerId: number): ToCopy[];
  onMessage(workerId: number, message: ServerNews): void;
  onGone(workerId: number): void;
}

function sendToParent(json: string): void {
  if (process.connected) process.send?.(JSON.parse(json));
}

export class Copies {
  private copies: Copy[] = [];
  private readonly libraries: FirstEnd;
  private readonly sources = new Sources();
  private modules: ReturnType<typeof listModules> | undefined = listModules();
  /** When a copy last began to serve, and when a request last waited long. */
  private joinedAt = 0;
  private neededAt = 0;
  private signalledAt = Infinity;

  constructor(
    private readonly spec: WatchSpec,
    private readonly counters: Counters,
    private readonly plan: CopyPlan,
    private readonly servers: Servers,
    private readonly onChange: () => void,
  ) {
    this.libraries = shareFromFirst(spec.program, (workerId, body) => this.send(workerId, { type: 'library', body }));
    while (this.copies.length < this.planned) this.add();
    onNews((news) => this.tell(() => ({ type: 'facts', facts: news })));
    this.passSignals();
    // A supervisor lets the others finish their requests, and starts the replacement meanwhile.
    if (!spec.program.supervised) process.on('exit', () => this.end());
  }

  /** Those that do not run. They are spawned at once, as a program that listens as root gives up its rights next. */
  start(): void {
    if (this.modules) this.sources.keep(this.modules());
    this.modules = undefined;
    for (const copy of this.copies) this.launch(copy);
  }

  list(): { workerId: number; pid: number; restarts: number }[] {
    return this.copies.map(({ workerId, process, restarts }) => ({ workerId, pid: process?.child.pid ?? 0, restarts }));
  }

  /** How many have failed soon after their start, and wait for the next try. */
  get failing(): number {
    return this.copies.filter(({ process, backoff }) => !process && backoff.failedStarts > 0).length;
  }

  /** To each copy that has started. The others are told what there is when they do. */
  tell(message: (workerId: number) => ToCopy): void {
    for (const { process, state, workerId } of this.copies) if (state !== 'spawned') process?.send(message(workerId));
  }

  send(workerId: number, message: ToCopy): void {
    this.copies.find((copy) => copy.workerId === workerId)?.process?.send(message);
  }

  /** An offloaded request has found every extra copy busy for long. */
  onLongWait(): void {
    const now = (this.neededAt = nowMs());
    const isComing = this.copies.some(({ workerId, state }) => workerId >= this.plan.spread && state !== 'serving');
    if (isComing || now - this.joinedAt < LONG_WAIT_MS || this.copies.length >= this.planned + MOST_ADDED) return;
    this.launch(this.add());
    if (this.copies.length === this.planned + 1) this.retireLater();
  }

  private get planned(): number {
    return this.plan.spread + this.plan.extra - 1;
  }

  private add(): Copy {
    let workerId = 1;
    while (this.copies.some((copy) => copy.workerId === workerId)) workerId++;
    const copy: Copy = {
      workerId,
      process: undefined,
      state: 'spawned',
      restarts: 0,
      backoff: new Backoff(LONGEST_PAUSE_MS),
    };
    this.copies.splice(workerId - 1, 0, copy);
    return copy;
  }

  /** One that still has a job, such as a WebSocket, goes on serving, and is asked again. */
  private retireLater(): void {
    setTimeout(() => {
      if (this.copies.length === this.planned) return;
      const unneeded = nowMs() - this.neededAt >= ADDED_STAY_MS ? this.copies.slice(this.planned) : [];
      for (const { process, state } of unneeded) if (state !== 'spawned') process?.send({ type: 'retire' });
      this.retireLater();
    }, STEADY_MS).unref();
  }

  private launch(copy: Copy): void {
    if (copy.process || !this.servers.wanted) return;
    const { workerId } = copy;
    const startedAt = nowMs();
    const onEnd = (how: string): void => this.replace(copy, how, nowMs() - startedAt);
    const onMessage = (message: FromCopy): void => {
      if (message.type === 'longWait') return this.onLongWait();
      if (message.type === 'toParent') return sendToParent(message.json);
      if (message.type === 'library') return this.libraries.onMessage(workerId, message.body);
      if (message.type === 'joined') [copy.state, this.joinedAt] = ['serving', nowMs()];
      this.servers.onMessage(workerId, message);
    };
    const process = (copy.process = new CopyProcess({ onMessage, onEnd }));
    // By then the program has done what it does once, such as migrations, and has opened its other ports.
    setImmediate(() => {
      if (copy.process !== process) return;
      copy.state = 'starting';
      const spec = { ...this.spec, workerId };
      const hasParent = globalThis.process.send !== undefined;
      process.send({ type: 'start', spec, oldModules: this.sources.changed(), hasParent });
      process.send({ type: 'facts', facts });
      for (const message of this.servers.introduce(workerId)) process.send(message);
      this.libraries.onStart(workerId);
      process.send({ type: 'run' });
    });
    this.onChange();
  }

  private replace(copy: Copy, how: string, livedMs: number): void {
    const block = blockOf(copy.workerId);
    Object.assign(copy, { process: undefined, state: 'spawned' });
    this.servers.onGone(copy.workerId);
    this.libraries.onGone(copy.workerId);
    for (const name of ['connections', 'bufferBytes', 'inFlight', 'queued', 'aliveAtMs'] as const) {
      this.counters.cell(block, name)[0] = 0;
    }
    if (this.spec.metrics !== undefined) new Table(this.spec.metrics).retire(block);
    const isSurplus = copy.workerId > this.planned && nowMs() - this.neededAt >= STEADY_MS;
    if (isSurplus) this.copies = this.copies.filter((other) => other !== copy);
    copy.backoff.noteDeath(livedMs < STEADY_MS, livedMs < STEADY_MS);
    this.onChange();
    setTimeout(() => {
      if (copy.process || !this.copies.includes(copy) || !this.servers.wanted) return;
      report('copy %d %s, and is started again', copy.workerId, how);
      copy.restarts++;
      this.launch(copy);
    }, copy.backoff.pauseMs).unref();
  }

  /** Whether the program has had a signal to end. */
  get isSignalled(): boolean {
    return this.signalledAt < Infinity;
  }

  /** Of the signals that the program handles. Any other ends the first, and so the rest. */
  private passSignals(): void {
    const onEnding = (): void => {
      this.tell(() => ({ type: 'signalled' }));
      this.signalledAt = nowMs();
      setInterval(() => this.killStuck(), CHECK_MS).unref();
    };
    const onEvent = (event: string): void => {
      if (ENDING_SIGNALS.includes(event) && !this.isSignalled) onEnding();
      if (PASSED_SIGNALS.includes(event))
        for (const { process } of this.copies) process?.child.kill(event as NodeJS.Signals);
    };
    intercept(process, 'emit', (call, args) => (onEvent(args[0] as string), call(...args)));
  }

  /** The program waits for its requests before it exits, and a handler that never returns would keep it for ever. */
  private killStuck(): void {
    if (nowMs() - this.signalledAt < this.spec.program.graceMs) return;
    for (const { process, workerId } of this.copies) {
      if (isHeldFor(this.counters, blockOf(workerId), CHECK_MS)) process?.child.kill();
    }
  }

  /** The process exits, so this cannot wait in the event loop. In a container, nothing would outlive it. */
  private end(): void {
    const deadline = nowMs() + this.spec.program.graceMs;
    const running = this.copies.flatMap(({ process }) => process ?? []);
    abandonJobs();
    for (const copy of running) {
      copy.send({ type: 'end' });
      copy.child.kill('SIGTERM');
    }
    const pause = new Int32Array(new SharedArrayBuffer(4));
    // This wait is no stall.
    const beats = this.counters.cell(blockOf(0), 'beat');
    for (const copy of running) for (; copy.isRunning && nowMs() < deadline; beats[0]++) Atomics.wait(pause, 0, 0, 2);
    for (const copy of running) copy.child.kill();
  }
}
