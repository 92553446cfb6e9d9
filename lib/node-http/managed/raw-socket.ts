// An upgrade, or a head that the loop leaves to Node. The loop passes such a connection on as raw TCP, from the
// request's first byte, and the server's own code reads it.
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { processes } from '../../bridge/processes.js';
import { TcpConnection } from '../../messaging/tcp/connection.js';
import { setImmediate } from '../../timers.js';
import type { Connection, TcpHandlers } from '../../types/app.js';
import { accept, admits } from '../announce.js';
import { type HandleLink, type HandleOwner, LoopHandle, stagedOutput } from '../handle.js';
import { inputOf } from '../shortcut.js';
import { descriptionIn } from './facts.js';
import type { ManagedServer } from './server.js';

class RawSocket implements HandleOwner {
  readonly secure: boolean;
  readonly link: HandleLink;
  readonly handle: LoopHandle;
  private isTunnel: boolean | undefined;
  /** Programs wrap a tunnel in TLS, which needs a socket of libuv's. This is the other end of the one that they get. */
  private farEnd: Socket | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly server: ManagedServer,
  ) {
    const { peer, sender } = TcpConnection.insideOf(connection);
    const description = descriptionIn(peer, server.manners.addressesAsLoop);
    this.secure = description.tls !== undefined;
    this.link = {
      output: stagedOutput(),
      takenBytes: 0,
      native: {
        send: (_slot, stagedBytes, more) => this.send(stagedBytes, more),
        setReading: (_slot, on) => (on ? connection.resume() : connection.pause()),
        end: () => sender.endOutput(),
        // What has been written still goes out, as from a socket's own buffer.
        drop: (_slot, resets) => (resets ? connection.destroy() : connection.end()),
        describe: () => undefined,
        descriptor: () => undefined,
        release: (_slot, needed) => (needed || this.isTunnel ? this.openPair() : undefined),
      },
    };
    this.handle = server.giveUp(sender.link, sender)?.moveTo(this) ?? new LoopHandle(this, 0, description);
  }

  countActive(change: number): void {
    this.server.manners.countActive?.(change);
  }

  forget(): void {}

  onData(bytes: Buffer): void {
    this.isTunnel ??= bytes.toString('latin1', 0, 8) === 'CONNECT ';
    if (!this.farEnd) this.handle.onData(inputOf(bytes));
    else if (!this.farEnd.write(bytes)) this.connection.pause();
  }

  onEnded(): void {
    if (this.farEnd) this.farEnd.end();
    else this.handle.onEnded();
  }

  onDrained(): void {
    if (this.farEnd) this.farEnd.resume();
    else this.handle.onDrained();
  }

  /** Without the error, which would end the process if nobody listened for it. */
  onClosed(): void {
    if (this.farEnd) return this.farEnd.destroySoon();
    this.handle.onEnded();
    // One that the program has ended closes by itself, once what has arrived has been read.
    setImmediate(() => this.handle.socket.writableFinished || this.handle.socket.destroy());
  }

  private openPair(): number {
    const { connection } = this;
    const [near, far] = processes.createSocketPair();
    const farEnd = (this.farEnd = new Socket({ fd: far, allowHalfOpen: true }));
    farEnd.on('data', (bytes) => connection.write(bytes) || farEnd.pause());
    farEnd.on('drain', () => connection.resume());
    farEnd.on('end', () => TcpConnection.insideOf(connection).sender.endOutput());
    farEnd.on('error', () => {}).on('close', () => connection.end());
    connection.resume();
    return near;
  }

  private send(stagedBytes: number, more: Uint8Array | undefined): number {
    const { connection, link } = this;
    let hasRoom = stagedBytes === 0 || connection.write(link.output.subarray(0, stagedBytes));
    if (more) hasRoom = connection.write(more);
    link.takenBytes = more?.length ?? 0;
    return hasRoom ? 0 : -constants.errno.EAGAIN;
  }
}

export function rawHandlers(server: ManagedServer): TcpHandlers {
  function tell(connection: Connection, event: (socket: RawSocket) => void): void {
    const socket = connection.data as RawSocket | undefined;
    try {
      socket?.handle.scope.runInAsyncScope(event, undefined, socket);
    } catch (error) {
      server.manners.onThrown(error);
      socket?.handle.socket?.destroy();
    }
  }
  return {
    open(connection) {
      connection.data = server.outsideRequests(() => new RawSocket(connection, server));
      tell(connection, ({ handle }) => {
        if (handle.socket) return;
        if (admits(server.target.server, handle)) accept(server.target, handle, true);
        else connection.data = void connection.end();
      });
    },
    message: (bytes, connection) => tell(connection, (socket) => socket.onData(bytes)),
    end: (connection) => tell(connection, (socket) => socket.onEnded()),
    drain: (connection) => tell(connection, (socket) => socket.onDrained()),
    close: (connection) => tell(connection, (socket) => socket.onClosed()),
  };
}
