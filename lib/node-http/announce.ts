// Gives a server a socket for a connection, as node:net would.
import { channel } from 'node:diagnostics_channel';
import type { Description } from '../bridge/run.js';
import type { LoopHandle } from './handle.js';
import type { NodeServer } from './node-internals.js';
import { watchRequests } from './requests.js';
import type { SecureServer } from './secure-server.js';
import type * as Secure from './secure-socket.js';
import { fixSocketSize, Shapes } from './shapes.js';
import { Shortcut } from './shortcut.js';
import { LoopSocket, moveToNode } from './socket.js';

/** `tls` is set for a server of node:https. Whether a connection has TLS is the loop's affair. */
export type Target = { server: NodeServer; tls: SecureServer | undefined };

const socketChannel = channel('net.server.socket');

// eslint-disable-next-line @typescript-eslint/no-require-imports -- node:tls is slow to load
const secure = (): typeof Secure => require('./secure-socket.js') as typeof Secure;

function watch({ server, tls }: Target, handle: LoopHandle): void {
  const socket = handle.socket as LoopSocket;
  if (tls && !socket.destroyed) server.emit('secureConnection', socket);
  if (socket.parser) handle.shortcut = new Shortcut(socket, socket.parser);
  handle.shapes = Shapes.of(server);
  // Whoever takes over a connection may wrap it in TLS or HTTP/2, or pass it on.
  watchRequests(socket, handle.shapes, () => moveToNode(socket));
}

export function onSecured(target: Target, handle: LoopHandle): void {
  if (secure().noteHandshake(handle)) watch(target, handle);
}

/** By `maxConnections` and `blockList`. The description is read only if one of them needs it. */
export function admits(server: NodeServer, connection: { readonly description: Description | undefined }): boolean {
  if (server.maxConnections && server._connections >= server.maxConnections) {
    const { local, remote } = connection.description ?? {};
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
  const remote = server.blockList && connection.description?.remote;
  return !(remote && server.blockList?.check(remote.address, remote.family.toLowerCase()));
}

/** If the connection is `established`, no TLS handshake is still to come. */
export function announce(target: Target, handle: LoopHandle, established: boolean): void {
  const { server } = target;
  const socket = handle.secure ? secure().createSocket(handle, server) : new LoopSocket(handle, server);
  if (handle.secure && established) secure().noteHandshake(handle);
  server._connections++;
  server.emit('connection', socket);
  if (!handle.secure || established) watch(target, handle);
  fixSocketSize(handle.secure ? secure().Secure : LoopSocket);
}

/** The same, for a connection that no other copy has told tracers of. */
export function accept(target: Target, handle: LoopHandle, established: boolean): void {
  announce(target, handle, established);
  if (socketChannel.hasSubscribers) socketChannel.publish({ socket: handle.socket });
}
