// Turns the connections of one server's loop into sockets, and gives them to the server as node:net would.
import { channel } from 'node:diagnostics_channel';
import { type Description, parseDescription, type PortConfig, PortEvent, PortLink } from '../bridge/run.js';
import type { TlsContext } from '../bridge/tls.js';
import { type HandleOwner, LoopHandle } from './handle.js';
import type { NodeServer } from './node-internals.js';
import { Shapes, watchRequests } from './requests.js';
import type { SecureServer } from './secure-server.js';
import { type Input, Shortcut } from './shortcut.js';
import { LoopSocket, moveToNode } from './socket.js';

const NEWLINE = 10;
const socketChannel = channel('net.server.socket');

export const inputOf = (bytes: Buffer): Input => ({
  inputBytes: bytes.length,
  inputText: (mostBytes) => bytes.toString('latin1', 0, mostBytes),
  takeInput: (from) => bytes.subarray(from),
});

type Target = { server: NodeServer; tls: SecureServer | undefined };

function watch(server: NodeServer, handle: LoopHandle): void {
  const socket = handle.socket as LoopSocket;
  if (socket.parser) handle.shortcut = new Shortcut(socket, socket.parser);
  // Whoever takes over a connection may wrap it in TLS or HTTP/2, or pass it on.
  watchRequests(socket, Shapes.of(server), () => moveToNode(socket));
}

function onSecured({ server, tls }: Target, handle: LoopHandle): void {
  tls?.onSecured(handle);
  watch(server, handle);
}

/** Gives the server a socket for a connection. If it is `established`, no TLS handshake is still to come. */
export function announce(target: Target, handle: LoopHandle, established: boolean): void {
  const { server, tls } = target;
  const socket = tls ? tls.createSocket(handle) : new LoopSocket(handle, server);
  server._connections++;
  server.emit('connection', socket);
  if (!tls || established) onSecured(target, handle);
}

export class Port implements HandleOwner {
  readonly link: PortLink;
  readonly secure: boolean;
  readonly linked: boolean;
  private readonly handles: (LoopHandle | undefined)[] = [];
  /** By slot: as much as has come of the line in which the front describes its client. */
  private readonly introductions = new Map<number, Buffer>();
  private listenerHolds = true;
  private activeCount = 0;

  constructor(
    private readonly target: Target,
    config: PortConfig,
  ) {
    this.linked = config.linked;
    this.secure = target.tls !== undefined;
    this.link = new PortLink(config, (event, slot) => this.onEvent(event, slot));
  }

  /** Whether the listener keeps the process alive. */
  hold(on: boolean): void {
    this.listenerHolds = on;
    this.link.native.keepAlive(on || this.activeCount > 0);
  }

  present(credentials: TlsContext): void {
    if (!this.linked) this.link.native.present(credentials);
  }

  stopListening(): void {
    this.link.native.stopListening();
    this.hold(false);
  }

  /** Gives the supervisor the connections that are between two requests. To the program, they have closed. */
  handOnIdle(): void {
    this.handles.forEach((handle, slot) => {
      if (handle && !handle.socket._httpMessage && this.link.native.handOn(slot)) handle.socket.destroy();
    });
  }

  countActive(change: number): void {
    this.activeCount += change;
    if (!this.listenerHolds) this.hold(false);
  }

  forget(slot: number): void {
    this.handles[slot] = undefined;
  }

  private onEvent(event: PortEvent, slot: number): void {
    const handle = this.handles[slot];
    if (handle === undefined) return this.onEarlyEvent(event, slot);
    const { scope } = handle;
    switch (event) {
      case PortEvent.Data:
        return scope.runInAsyncScope(handle.onData, handle, this.link);
      case PortEvent.Ended:
        return scope.runInAsyncScope(handle.onEnded, handle);
      case PortEvent.Drained:
        return scope.runInAsyncScope(handle.onDrained, handle);
      case PortEvent.Secured:
        return scope.runInAsyncScope(onSecured, undefined, this.target, handle);
      case PortEvent.Closed:
        return scope.runInAsyncScope(this.onClosed, this, handle);
    }
  }

  private onEarlyEvent(event: PortEvent, slot: number): void {
    if (event === PortEvent.Accepted && !this.linked) return this.accept(slot, undefined);
    if (event === PortEvent.Accepted) {
      this.introductions.set(slot, Buffer.alloc(0));
      return this.link.native.setReading(slot, true);
    }
    const before = this.introductions.get(slot);
    if (!before) return;
    this.introductions.delete(slot);
    if (event !== PortEvent.Data) return this.link.native.drop(slot, false);
    const bytes = Buffer.concat([before, this.link.takeInput()]);
    const end = bytes.indexOf(NEWLINE);
    if (end < 0) return void this.introductions.set(slot, bytes);
    this.accept(slot, parseDescription(bytes.toString('latin1', 0, end)));
    const handle = this.handles[slot];
    if (end + 1 < bytes.length) handle?.scope.runInAsyncScope(handle.onData, handle, inputOf(bytes.subarray(end + 1)));
  }

  private accept(slot: number, description: Description | undefined): void {
    const handle = (this.handles[slot] = new LoopHandle(this, slot, description));
    handle.scope.runInAsyncScope(() => {
      if (!this.admits(handle)) return handle.close();
      announce(this.target, handle, this.linked);
      if (socketChannel.hasSubscribers) socketChannel.publish({ socket: handle.socket });
    });
  }

  private admits(handle: LoopHandle): boolean {
    const { server } = this.target;
    if (server.maxConnections && server._connections >= server.maxConnections) {
      const { local, remote } = handle.description ?? {};
      const ends = remote && {
        __proto__: null,
        localAddress: local?.address,
        localPort: local?.port,
        localFamily: local?.family,
        remoteAddress: remote.address,
        remotePort: remote.port,
        remoteFamily: remote.family,
      };
      server.emit('drop', ends);
      return false;
    }
    const remote = server.blockList && handle.description?.remote;
    return !(remote && server.blockList?.check(remote.address, remote.family.toLowerCase()));
  }

  private onClosed(handle: LoopHandle): void {
    const { error } = this.link;
    handle.onClosed(error, this.target.tls?.handshakeError(handle, error, this.link.takeInput().toString()));
  }
}
