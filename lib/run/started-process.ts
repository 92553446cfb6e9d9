// What a program without a supervisor does for those around it: its admin port, systemd, and a launcher's stand-in.
import cluster from 'node:cluster';
import { lookup } from 'node:dns/promises';
import { host } from '../bridge/host.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import { givenSockets, type Notifier } from '../supervisor/systemd.js';
import { report } from '../report.js';
import { setImmediate } from '../timers.js';
import { Activation } from './activation.js';
import { listenInWorker, refusalOf } from './cluster.js';
import { FirstCopy } from './first-copy.js';
import { announce, notifierFor, sayStopping } from './launch/announce.js';
import { expectServer } from './launch/silence.js';
import type { Program } from './options.js';
import type { Copy } from './program.js';
import { speaksHttp } from './servers.js';

const ADMIN_BACKLOG = 128;
const ENDING_EVENTS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'exit'];

export class StartedProcess implements Copy {
  private readonly first: FirstCopy;
  private readonly activation = new Activation(givenSockets());
  private readonly notifier: Notifier | undefined;
  private readonly onServer: (() => void) | undefined;
  private hasServed = false;
  private opensAdmin = true;
  private adminHost = '';
  /** Resolves once the last opening or closing of the admin port is done. */
  private admin: Promise<unknown> = Promise.resolve();
  private openServers = 0;

  /** Before the program loads. */
  constructor(private readonly program: Program) {
    const { options, standIn, clusterId } = program;
    this.first = new FirstCopy(program, options);
    // A worker's primary speaks for it.
    if (clusterId !== undefined) return;
    if (standIn === undefined && Object.keys(options).length > 0) this.onServer = expectServer('this process');
    if (!process.env.NOTIFY_SOCKET && standIn === undefined) return;
    this.notifier = notifierFor(standIn);
    this.noteEnd(this.notifier);
  }

  /** Probes are answered while a program loads. But what a launcher starts may be a build step, until it listens. */
  async prepare(): Promise<void> {
    const { options, standIn, clusterId } = this.program;
    await this.first.prepare();
    if (!options.admin) return;
    if (clusterId !== undefined) this.adminHost = (await lookup(options.admin.host ?? '127.0.0.1')).address;
    else if (standIn === undefined) await this.openAdmin();
  }

  listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    const { clusterId, options } = this.program;
    if (clusterId !== undefined && !refusalOf(options)) listenInWorker(this.first, server, args, bind);
    else this.first.listen(server, args, this.activation.bindFor(server, args, bind));
    if (!server._handle) return;
    // By then it has not thrown in its listener for `listening`, nor closed a port that it only tried.
    setImmediate(() => server._handle && this.onServing(speaksHttp(server)));
    if (this.adminHost && speaksHttp(server)) this.shareAdmin(server);
  }

  /** The workers of node:cluster take the admin port over. */
  leaveToWorkers(): void {
    const { options, standIn } = this.program;
    if (options.admin && (standIn === undefined || this.hasServed)) this.closeAdmin();
    this.opensAdmin = false;
    this.first.followWorkers(cluster);
    cluster.once('listening', () => this.onServing(true));
  }

  private onServing(isHttp: boolean): void {
    const { options, standIn } = this.program;
    if (isHttp && !this.hasServed) {
      this.hasServed = true;
      this.onServer?.();
      announce(standIn);
      if (options.admin && standIn !== undefined && this.opensAdmin) void this.openAdmin();
    }
    // The timer that feeds the watchdog is on the program's own thread, so it stops when that is stuck.
    if (isHttp || standIn === undefined) this.notifier?.ready(() => true);
  }

  /** A listener for a signal would keep that from ending the program. */
  private noteEnd(notifier: Notifier): void {
    const { standIn } = this.program;
    const emit = process.emit as (event: string, ...args: unknown[]) => boolean;
    process.emit = function (this: unknown, event: string, ...args: unknown[]): boolean {
      if (ENDING_EVENTS.includes(event)) sayStopping(standIn, notifier);
      return emit.call(this, event, ...args);
    } as typeof process.emit;
  }

  private openAdmin(fd?: number): Promise<unknown> {
    return (this.admin = this.admin.then(async () => report('admin on %s', await this.first.openAdmin(fd))));
  }

  private closeAdmin(): void {
    this.admin = this.admin.then(() => this.first.watch.watcher.closeAdmin());
  }

  /** All workers of a cluster listen on the one admin port, each for as long as it serves. */
  private shareAdmin({ _handle: handle }: NodeServer): void {
    if (!handle) return;
    const endpoint = { host: this.adminHost, port: this.program.options.admin?.port ?? 0 };
    if (this.openServers++ === 0) void this.openAdmin(host.listen(endpoint, {}, ADMIN_BACKLOG, true));
    const { close } = handle;
    handle.close = (callback) => {
      if (--this.openServers === 0) this.closeAdmin();
      close.call(handle, callback);
    };
  }
}
