import { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { codedError } from '../errors.js';
import { invalidApp } from '../executor/check-app.js';
import type { Manifest } from '../executor/messages.js';
import type { Model, ServeOptions } from '../types/options.js';
import type { Server, ServerEvents, Stats } from '../types/server.js';
import { openDicts } from './dicts.js';
import { Generation, type StagePlaces } from './generation.js';
import { Ledger } from './ledger.js';
import { Listeners } from './listeners.js';
import { localRunner } from './local-runner.js';
import type { Site } from './member.js';
import { checkCloseOptions } from './options.js';
import { OwnLoops } from './own-loops.js';
import { startProcess } from './process-runner.js';
import { invalidOption } from './rules.js';
import { settle, type Settings } from './settings.js';
import { SharedLoop } from './shared-loop.js';
import { readStats } from './stats.js';
import { startThread } from './thread-runner.js';

const serverClosed = (): Error => codedError('ERR_SERVER_CLOSED', 'The server has been closed');

/** In a form that does not depend on how the manifest has travelled. */
function protocolOf({ tcp }: Manifest): unknown {
  return tcp && { ...tcp, delimiter: [...tcp.delimiter] };
}

/** Owns the listeners, and starts, watches and replaces workers. No request passes through it. */
class Supervisor extends EventEmitter<ServerEvents> implements Server {
  readonly model: Model;
  readonly port: number;
  url = '';
  readonly #site: Site;
  readonly #listeners: Listeners;
  readonly #places: StagePlaces = new Map();
  readonly #generations = new Set<Generation>();
  readonly #startedAt = performance.now();
  #current!: Generation;
  #restarts = 0;
  #reloads: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(settings: Settings, listeners: Listeners) {
    super();
    const { plan, url, options, model } = settings;
    this.model = model;
    this.port = listeners.port;
    this.#listeners = listeners;
    const ledger = new Ledger();
    const wiring =
      plan.io === 'thread'
        ? new SharedLoop(settings, listeners, ledger)
        : new OwnLoops(plan, listeners, ledger, () => this.#current?.meetDemand());
    const startRunner = !url ? localRunner(options.app) : plan.isolation === 'process' ? startProcess : startThread;
    const named = {};
    const dicts = openDicts(options.shared, named);
    this.#site = { settings, ledger, wiring, startRunner, named, dicts, members: new Set() };
  }

  static async start(settings: Settings, listeners: Listeners): Promise<Supervisor> {
    const server = new Supervisor(settings, listeners);
    try {
      await server.#replaceWorkers();
    } catch (error) {
      await server.close({ graceMs: 0 });
      throw error;
    }
    const { tcp, stages } = server.#current.manifest;
    server.url = listeners.url(tcp ? 'tcp' : 'http');
    const sized = Object.keys(stages).filter((name) => stages[name].sized);
    if (sized.length > 0 && !settings.plan.stagePools) {
      const notice =
        'pentaloop: under %s, these stages run in the calling worker, and have their own only under seda: %s';
      console.error(notice, settings.model, sized.join(', '));
    }
    return server;
  }

  stats(): Stats {
    const own = { uptimeMs: performance.now() - this.#startedAt, restarts: this.#restarts };
    return readStats(this.#site, this.#current, this.#places, own);
  }

  reload(): Promise<void> {
    if (!this.#site.settings.url) return Promise.reject(invalidOption("To be reloaded, app must be a module's path"));
    const reloaded = this.#reloads.then(() => this.#replaceWorkers());
    this.#reloads = reloaded.catch(() => {});
    return reloaded;
  }

  async close(options: { graceMs?: number } = {}): Promise<void> {
    checkCloseOptions(options, '');
    const { members, settings, wiring } = this.#site;
    if (!this.#closed) {
      for (const generation of this.#generations) generation.disband();
      wiring.stop();
      this.#closed = this.#finish();
    }
    // A second call can shorten the grace.
    for (const member of members) member.leave(true, options.graceMs ?? settings.timeouts.graceMs);
    return this.#closed;
  }

  async #finish(): Promise<void> {
    const { members, wiring, ledger } = this.#site;
    // A thread that is starting has yet to duplicate its listeners, and must not find other files under their numbers.
    const starting = [...members].filter(({ startedAt }) => startedAt === Infinity);
    if (starting.length > 0) await Promise.all(starting.map((member) => member.ended));
    this.#listeners.close();
    await Promise.all([...members].map((member) => member.ended));
    wiring.close();
    ledger.close();
    this.#site.dicts.detach();
    // After any 'error' that has caused this.
    await nextTurn();
    this.emit('close');
  }

  async #replaceWorkers(): Promise<void> {
    if (this.#closed) throw serverClosed();
    const old = this.#current as Generation | undefined;
    const next = new Generation(this.#site, this.#places, {
      onRestart: (workerId, stage, error) => this.#onRestart(workerId, stage, error),
      onCrashLoop: (error) => this.#onCrashLoop(error),
    });
    const dismiss = (generation: Generation, successor?: Generation): void =>
      void generation.leave(successor).then(() => this.#generations.delete(generation));
    this.#generations.add(next);
    let configured = false;
    try {
      await next.load();
      if (this.#closed) throw serverClosed();
      if (old && !isDeepStrictEqual(protocolOf(old.manifest), protocolOf(next.manifest))) {
        throw invalidApp('A reload cannot change between HTTP and TCP, or change tcp.framing or tcp.stateless');
      }
      configured = true;
      await next.start();
      if (this.#closed) throw serverClosed();
    } catch (error) {
      if (this.#closed) throw serverClosed();
      if (configured) old?.configure();
      dismiss(next);
      throw error;
    }
    this.#current = next;
    if (old) dismiss(old, next);
  }

  #onRestart(workerId: number, stage: string | undefined, error: Error): void {
    this.#restarts++;
    const name = stage === undefined ? `worker ${workerId}` : `worker ${workerId} of stage ${JSON.stringify(stage)}`;
    console.error('pentaloop: %s is being replaced: %s', name, error.stack ?? error.message);
    process.nextTick(() => this.emit('restart', { workerId, stage, error }));
  }

  #onCrashLoop(cause: Error): void {
    const error = codedError('ERR_CRASH_LOOP', `Workers keep dying as they start: ${cause.message}`, { cause });
    void this.close();
    if (this.listenerCount('error') > 0) return process.nextTick(() => this.emit('error', error));
    console.error('pentaloop: workers keep dying as they start, so the server stops: %s', cause.stack ?? cause.message);
    process.exitCode = 1;
  }
}

/** Starts a server, and resolves once it takes requests. */
export async function serve(options: ServeOptions): Promise<Server> {
  const settings = settle(options);
  const { plan } = settings;
  const listeners = await Listeners.open(
    options,
    plan.io === 'worker' && plan.accept === 'listeners' ? plan.workers : 1,
  );
  return Supervisor.start(settings, listeners);
}
