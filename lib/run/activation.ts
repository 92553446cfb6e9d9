// Socket activation: a program's listen() gets a socket that systemd has opened, in place of binding its own.
import { processes } from '../bridge/processes.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import { type GivenSocket, openGiven } from '../supervisor/given-sockets.js';
import { FIRST_SOCKET_FD } from '../supervisor/systemd.js';
import { speaksHttp } from './servers.js';

export class Activation {
  private readonly sockets: GivenSocket[];
  private readonly users = new Map<GivenSocket, NodeServer>();
  private firstHttp: NodeServer | undefined;

  constructor(fds: number[]) {
    this.sockets = fds.map(openGiven);
  }

  bindFor(server: NodeServer, asked: ListenArguments, bind: Bind): Bind {
    const socket = server._handle ? undefined : this.choose(server, asked);
    if (!socket) return bind;
    this.users.set(socket, server);
    // A supervisor that has the socket from an earlier release changes the arguments itself.
    return (args, onHandle) =>
      bind(args === asked ? [null, null, null, args[3], processes.duplicate(socket.fd)] : args, onHandle);
  }

  private choose(server: NodeServer, [host, port, , , fd]: ListenArguments): GivenSocket | undefined {
    if (speaksHttp(server)) this.firstHttp ??= server;
    if (typeof fd === 'number') return this.sockets[fd - FIRST_SOCKET_FD];
    const free = this.sockets.filter((socket) => !this.users.get(socket)?.listening);
    const isFirst = server === this.firstHttp;
    if (port === -1) return isFirst ? free.find(({ address }) => !address) : undefined;
    // A server that names its host may be meant for this machine alone.
    const mayTake = ({ address }: GivenSocket): boolean =>
      isFirst && (!host || !address || [address.address, '::', '0.0.0.0'].includes(host));
    return free.find(({ address }) => address?.port === port) ?? free.find(mayTake);
  }
}
