import type { Description } from '../../bridge/run.js';
import type { LoopHandle } from '../handle.js';
import type { ManagedServer, Manners } from './server.js';
import { RequestSocket, type SocketOwner } from './request-socket.js';

/**
 * One of the loop's connections, as one worker sees it. A socket serves one response at a time, so each stream of
 * HTTP/2 has one to itself while it lasts.
 */
export class Client implements SocketOwner {
  private readonly sockets: RequestSocket[] = [];
  private multiplexed = false;
  private closed = false;

  constructor(
    private readonly server: ManagedServer,
    readonly description: Description,
    /** Has the loop close the connection, after the replies that are under way. */
    private readonly hangUp: ((resets: boolean) => void) | undefined,
  ) {}

  get isLone(): boolean {
    return !this.hangUp;
  }

  get manners(): Manners {
    return this.server.manners;
  }

  /** Pipelined requests share a socket, as under Node, if they come `inOrder`. */
  socketFor(overHttp2: boolean, inOrder: boolean): RequestSocket {
    this.multiplexed ||= overHttp2;
    for (const socket of this.sockets) if (socket.ready && ((inOrder && !overHttp2) || socket.idle)) return socket;
    const socket = this.server.outsideRequests(() => new RequestSocket(this));
    this.sockets.push(socket);
    try {
      socket.open(this.server.target);
    } catch (error) {
      this.manners.onThrown(error);
      socket.socket.destroy();
    }
    return socket;
  }

  onSocketClosed(socket: RequestSocket, disconnects: boolean, resets: boolean): void {
    if (this.sockets.includes(socket)) this.sockets.splice(this.sockets.indexOf(socket), 1);
    if (!disconnects || this.multiplexed) return;
    if (!this.closed) this.hangUp?.(resets);
    this.closed = true;
  }

  giveUp(): LoopHandle | undefined {
    const at = this.sockets.findIndex(({ idle, ready }) => idle && ready);
    return at < 0 ? undefined : this.sockets.splice(at, 1)[0].handle;
  }

  /** To the program they have closed, and the connection goes on. */
  letGoOfIdle(): void {
    for (const socket of this.sockets.filter(({ idle, ready }) => idle && ready)) socket.onDisconnected(0, false);
  }

  /** The worker has left the loop. The connection may go on without it. */
  onLinkEnd(): void {
    for (const { handle } of this.sockets) handle.closesAtOnce = true;
    this.onDisconnected();
  }

  onDisconnected(errno = 0, ended = false): void {
    this.closed = true;
    for (const socket of this.sockets.splice(0)) socket.onDisconnected(errno, ended);
  }
}
