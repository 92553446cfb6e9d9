// What the first copy of a supervised program does beyond the others: it has the ports.
import { host } from '../../bridge/host.js';
import { processes } from '../../bridge/processes.js';
import { awaitMessage } from '../../ipc-channel.js';
import type { Bind } from '../../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../../node-http/node-internals.js';
import { PARENT_WATCH_FD } from '../../supervisor/process/child.js';
import type { Sources } from '../../supervisor/sources.js';
import { listModules } from '../../worker/list-modules.js';
import { Activation } from '../activation.js';
import { CopyProcess } from '../copy-process.js';
import type { FirstCopy } from '../first-copy.js';
import type { SendToLoop } from '../managed/spreader.js';
import { intakeOf } from '../servers.js';
import { InheritedPorts } from './inherited-ports.js';
import { FIRST_COPY_FDS, type FromSupervised, type ReleaseStart, type ToSupervised } from './messages.js';
import { SupervisedCopy } from './supervised-copy.js';

export class SupervisedFirst extends SupervisedCopy {
  private readonly ports: InheritedPorts;
  private readonly activation: Activation;
  private readonly adminFd: number | undefined;
  private saveCode: (() => void) | undefined;
  private admin: Promise<unknown> | undefined;
  private stopSockets: [number, number] | undefined;
  private state: 'waiting' | 'serving' | 'leaving' = 'waiting';
  private isReady = false;

  /** With `sources`, it saves its code there once it is ready. */
  constructor(
    private readonly first: FirstCopy,
    private readonly start: ReleaseStart,
    sources: Sources | undefined,
  ) {
    super(first, first.watch, FIRST_COPY_FDS);
    const { fds } = start;
    this.activation = new Activation(fds.splice(fds.length - start.activated));
    this.adminFd = fds[start.ports.length];
    this.ports = new InheritedPorts(start.ports, fds, (key) => this.ipc.send({ type: 'closed', key }));
    if (sources) {
      const modules = listModules();
      this.saveCode = () => {
        sources.keep(modules());
        this.send({ type: 'sources', fds: [sources.save()] });
      };
    }
    CopyProcess.introduce = (ends) => this.send({ type: 'copy', fds: ends });
    process.once('beforeExit', () => this.ipc.send({ type: 'idle' }));
    if (!start.waits) this.serve();
  }

  override listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
    super.listen(server, args, this.ports.bindFor(server, this.activation.bindFor(server, args, bind)));
    // The old release cannot serve a port that it does not have.
    const waits = this.state === 'leaving' || (this.state === 'waiting' && this.ports.isInherited(server));
    if (server._handle) intakeOf(server).accept?.(!waits);
  }

  /** In managed mode, the way to the supervisor's loop for a server that begins to listen. */
  loopOf(server: NodeServer): SendToLoop {
    const key = this.ports.keyOfServer(server);
    const [answers, theirEnd] = (this.stopSockets ??= processes.createSocketPair());
    return (command, fds = []) => {
      if (command.type !== 'stop') return this.send({ type: 'loop', key, command, fds });
      this.send({ type: 'loop', key, command, fds: [theirEnd] });
      // Once close() has returned, no new request may reach that server. But a message that is still in this process
      // would get no answer while the thread is held.
      while (this.ipc.socket.writableLength === 0 && awaitMessage<number>(answers) !== command.turn);
    };
  }

  protected override onListening(): void {
    // All at once. Saving the code takes a while, and a reload in that time has to find every port.
    for (const server of this.ports.servers) {
      const news = this.ports.announce(server);
      if (news) this.send({ type: 'listening', ...news });
    }
    if (this.isReady || !this.start.expected.every((key) => this.ports.isAnnounced(key))) return;
    this.isReady = true;
    this.saveCode = void this.saveCode?.();
    this.sayReady();
  }

  protected override onMessage(message: ToSupervised): void {
    if (message.type === 'serve') return this.serve();
    if (message.type === 'probe') return void this.ipc.send({ type: 'alive' });
    if (message.type === 'forget') return this.ports.forget(message.key);
    if (message.type === 'connections') return this.take(message.keys);
    if (message.type !== 'leave') return;
    this.state = 'leaving';
    this.leave(message.hurried, Promise.resolve(this.admin?.then(() => this.first.watch.watcher.closeAdmin())));
  }

  private send(message: FromSupervised & { fds: number[] }): void {
    for (const fd of message.fds) processes.sendDescriptor(PARENT_WATCH_FD, fd);
    this.ipc.send(message);
  }

  private serve(): void {
    if (this.state !== 'waiting') return;
    this.state = 'serving';
    for (const server of this.ports.servers) intakeOf(server).accept?.(true);
    if (this.adminFd !== undefined) this.admin = this.first.openAdmin(this.adminFd);
  }

  private take(keys: string[]): void {
    for (const key of keys) {
      const fd = processes.takeDescriptor();
      const server = this.ports.serverOf(key);
      if (server) intakeOf(server).port?.link.native.take(fd);
      host.close(fd);
    }
    this.ipc.send({ type: 'took' });
  }
}
