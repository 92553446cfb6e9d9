// Decides, as each server listens, whether the native loop or Node serves it, and sets that up.
import { _connectionListener, Server as HttpServer } from 'node:http';
import { type PortSource, run } from '../bridge/run.js';
import type { TlsContext } from '../bridge/tls.js';
import { uncounted } from '../monitoring/uncounted.js';
import { report } from '../report.js';
import type { TlsServer } from '../node-http/credentials.js';
import { configureQuietly, keepAliveOptions } from '../node-http/handle.js';
import type { Bind } from '../node-http/listen.js';
import type { ListenArguments, ListenHandle, NodeServer } from '../node-http/node-internals.js';
import { Port } from '../node-http/port.js';
import type * as Secure from '../node-http/secure-server.js';
import type { Watch } from './watch.js';

declare module 'node:http' {
  /** What makes a server one of HTTP. */
  const _connectionListener: () => void;
}

/** What takes the connections of a listening socket, in place of libuv. */
export interface Acceptor {
  /** Whether it keeps the process alive. */
  hold(on: boolean): void;
  present(credentials: TlsContext): void;
  stopListening(): void;
}

/** How a supervised copy steers the connections of a server. */
export interface Intake {
  /** While it does not, they wait in the backlog. A server that has accepted may be unable to do so again. */
  accept?(on: boolean): void;
  /** For a server without `accept`. It closes the idle connections too. */
  stop?(): void;
  /** The connections that are between two requests go on with another release. To the program, they have closed. */
  letGoOfIdle?(): void;
  port?: Port;
}

const intakes = new WeakMap<NodeServer, Intake>();

export function intakeOf(server: NodeServer): Intake {
  if (!intakes.has(server)) intakes.set(server, {});
  return intakes.get(server) as Intake;
}

export interface Listening {
  server: NodeServer;
  /** The socket, which listens. */
  fd: number;
  tls: Secure.SecureServer | undefined;
  credentials: TlsContext | undefined;
}

/** A server's TLS, if it has any. A text says why it is Node's to serve. */
export function examine(server: NodeServer): Pick<Listening, 'tls' | 'credentials'> | string {
  if (server._handle) return 'it listens on a handle that it was given';
  const plain = server instanceof HttpServer;
  const listeners = (server as NodeServer).listeners(plain ? 'connection' : 'secureConnection');
  if (!listeners.includes(_connectionListener)) {
    return 'updateSettings' in server ? 'it speaks HTTP/2' : "it has replaced node:http's connection listener";
  }
  if (plain) return { tls: undefined, credentials: undefined };
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- node:tls is slow to load
  const { SecureServer, credentialsOf } = require('../node-http/secure-server.js') as typeof Secure;
  const credentials = credentialsOf(server as TlsServer);
  return typeof credentials === 'string' ? credentials : { tls: SecureServer.of(server as TlsServer), credentials };
}

export const speaksHttp = (server: NodeServer): boolean => 'requestTimeout' in server || 'updateSettings' in server;

/** Such a program may end its sockets at a shutdown. Node has one lasting listener of its own for each kind. */
export const tracksConnections = (server: NodeServer): boolean =>
  ['connection', 'secureConnection'].some(
    (event) => server.rawListeners(event).filter((listener) => !('listener' in listener)).length > 1,
  );

export function openPort(target: Omit<Listening, 'fd'>, source: PortSource, watch: Watch): Port {
  const handshakeMs = target.tls?.handshakeMs ?? 0;
  const { counters, block } = watch;
  const port = new Port(target, { source, tls: target.credentials, handshakeMs, counters, block });
  const letGoOfIdle = (): void => port.handOnIdle();
  Object.assign(intakeOf(target.server), { port, accept: port.link.native.setAccepting, letGoOfIdle });
  return port;
}

function leaveToNode(server: NodeServer, reason: string, consequence: string): void {
  const address = server.address();
  if (address === null) return;
  const name = typeof address === 'string' ? address : `port ${address.port}`;
  uncounted.add(name);
  report('Node itself serves %s, because %s%s', name, reason, consequence);
}

/** Makes a server's bound socket listen through `open`, and its handle speak for what that returns. */
function takeOver(
  handle: ListenHandle,
  listening: Omit<Listening, 'fd'>,
  open: (listening: Listening) => Acceptor,
  onLeft: (reason: string) => void,
): void {
  const { server, tls } = listening;
  const node = { listen: handle.listen, ref: handle.ref, unref: handle.unref, close: handle.close };
  handle.listen = (backlog) => {
    // libuv keeps a failed bind to itself until it is asked for the address. Of any failure, Node's own call tells.
    if (handle.getsockname?.({}) || run.listen(handle.fd, backlog) !== 0) return node.listen.call(handle, backlog);
    configureQuietly(handle.fd, { noDelay: server.noDelay });
    if (server.keepAlive) configureQuietly(handle.fd, keepAliveOptions(true, server.keepAliveInitialDelay));
    let acceptor: Acceptor | undefined;
    try {
      acceptor = open({ ...listening, fd: handle.fd });
    } catch (error) {
      const { errno } = error as NodeJS.ErrnoException;
      if (errno === undefined) throw error;
      return errno;
    }
    const stop = (): void => {
      acceptor?.stopListening();
      acceptor = undefined;
    };
    intakeOf(server).stop = stop;
    const steps = { ref: () => acceptor?.hold(true), unref: () => acceptor?.hold(false), close: stop };
    for (const name of ['ref', 'unref', 'close'] as const) {
      handle[name] = (callback?: () => void): void => {
        steps[name]();
        node[name].call(handle, callback);
      };
    }
    if (tls) {
      tls.onChange = (credentials) => {
        if (typeof credentials !== 'string') return acceptor?.present(credentials);
        if (!acceptor) return;
        stop();
        node.listen.call(handle, backlog);
        onLeft(credentials);
      };
    }
    return 0;
  };
}

/** `consequence` ends the line that says that a server is left to Node. */
export function listenNatively(
  server: NodeServer,
  args: ListenArguments,
  bind: Bind,
  open: (listening: Listening) => Acceptor,
  consequence = '',
): void {
  const verdict = examine(server);
  const onLeft = (reason: string): void => leaveToNode(server, reason, consequence);
  if (typeof verdict !== 'string')
    return bind(args, (handle) => takeOver(handle, { server, ...verdict }, open, onLeft));
  bind(args);
  onLeft(verdict);
}
