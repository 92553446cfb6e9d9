import type { Endpoint } from '../bridge/host.js';
import { codedError } from '../errors.js';
import { type ClientTls, prepareClientTls } from '../runtime/tls/client.js';
import type { Awaitable } from '../types/app.js';
import type { Pool, PoolOptions, Socket, WaitOptions } from '../types/io.js';
import { ADDRESS_KEYS, checkAddress, checkInteger, checkKeys, checkMs, invalid } from './checks.js';
import { Connection } from './connection.js';
import { checkWait, Limit } from './limit.js';
import { openLink } from './secure.js';
import { Lease } from './socket.js';

const POOL_KEYS = [...ADDRESS_KEYS, 'tls', 'max', 'idleMs', 'backlog', 'timeoutMs'];
const MAX_COUNT = 2 ** 24;

interface Waiter {
  resolve(): void;
  reject(error: Error): void;
}

const closedError = (): Error => codedError('ERR_POOL_CLOSED', 'the pool is closed');

/** A call first gets one of `max` turns. It connects only if no connection is idle, which caps those too. */
class ConnectionPool implements Pool {
  private readonly target: Endpoint;
  private readonly tls: ClientTls | undefined;
  private readonly max: number;
  private readonly idleMs: number;
  private readonly backlog: number;
  private readonly timeoutMs: number;
  /** The newest is last and is used first, so that a surplus grows old. */
  private readonly idle: { connection: Connection; since: number }[] = [];
  private readonly waiters = new Set<Waiter>();
  private turns = 0;
  private sweeper: NodeJS.Timeout | undefined;
  private closing: Promise<void> | undefined;
  private onDrained: (() => void) | undefined;

  constructor(options: PoolOptions) {
    checkKeys('createPool', options, POOL_KEYS);
    this.target = checkAddress(options);
    this.tls = prepareClientTls(options.tls, this.target);
    this.max = checkInteger('max', options.max ?? 32, 1, MAX_COUNT);
    this.idleMs = checkMs('idleMs', options.idleMs ?? 30_000);
    this.backlog = checkInteger('backlog', options.backlog ?? 1024, 0, MAX_COUNT);
    this.timeoutMs = checkMs('timeoutMs', options.timeoutMs ?? 0);
  }

  async use<Result>(task: (socket: Socket) => Awaitable<Result>, options?: WaitOptions): Promise<Result> {
    if (typeof task !== 'function') throw invalid('the task', 'a function', task);
    checkWait('pool.use', options);
    if (this.closing) throw closedError();
    if (this.turns === this.max && this.waiters.size >= this.backlog) {
      const message = `all ${this.max} connections are in use, and ${this.backlog} calls are waiting`;
      throw codedError('ERR_POOL_FULL', message, { status: 503 });
    }
    const limit = Limit.of('pool.use', options, this.timeoutMs);
    if (this.turns < this.max) this.turns++;
    else await this.awaitTurn(limit);

    let connection: Connection | undefined;
    let lease: Lease | undefined;
    let succeeded = false;
    try {
      if (limit?.error) throw limit.error;
      const { target, tls } = this;
      const lent = (connection = this.takeIdle() ?? new Connection(await openLink(target, tls, limit), target));
      if (limit?.error) throw limit.error;
      if (limit) limit.onExpiry = (error) => lent.destroy(error);
      const result = await task((lease = new Lease(lent)));
      succeeded = true;
      return result;
    } finally {
      limit?.clear();
      if (lease) Lease.revoke(lease);
      if (succeeded && connection?.isClean && !this.closing) this.keep(connection);
      else connection?.destroy();
      this.passTurn();
    }
  }

  close(): Promise<void> {
    return (this.closing ??= new Promise((resolve) => {
      clearTimeout(this.sweeper);
      for (const { connection } of this.idle.splice(0)) connection.destroy();
      for (const waiter of this.waiters) waiter.reject(closedError());
      if (this.turns === 0) resolve();
      else this.onDrained = resolve;
    }));
  }

  private awaitTurn(limit: Limit | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const waiter: Waiter = {
        resolve() {
          if (limit) limit.onExpiry = undefined;
          resolve();
        },
        reject: (error) => {
          this.waiters.delete(waiter);
          limit?.clear();
          reject(error);
        },
      };
      this.waiters.add(waiter);
      if (limit) limit.onExpiry = waiter.reject;
    });
  }

  private passTurn(): void {
    for (const waiter of this.waiters) {
      this.waiters.delete(waiter);
      return waiter.resolve();
    }
    if (--this.turns === 0) this.onDrained?.();
  }

  private takeIdle(): Connection | undefined {
    for (let entry; (entry = this.idle.pop());) {
      const { connection } = entry;
      connection.onSpoiled = undefined;
      if (connection.isStillClean()) return connection;
      connection.destroy();
    }
    return undefined;
  }

  private keep(connection: Connection): void {
    const entry = { connection, since: performance.now() };
    this.idle.push(entry);
    connection.onSpoiled = () => {
      const index = this.idle.indexOf(entry);
      if (index >= 0) this.idle.splice(index, 1);
      connection.destroy();
    };
    if (this.idleMs > 0 && !this.sweeper) this.sweep();
  }

  private sweep(): void {
    const oldest = performance.now() - this.idleMs;
    while (this.idle.length > 0 && this.idle[0].since <= oldest) this.idle.shift()?.connection.destroy();
    this.sweeper =
      this.idle.length > 0 ? setTimeout(() => this.sweep(), this.idle[0].since - oldest).unref() : undefined;
  }
}

/** Keeps connections to one address for reuse. Each worker has its own. */
export function createPool(options: PoolOptions): Pool {
  return new ConnectionPool(options);
}
