// The members of node:net and node:http that have no public form, and that `run` stands on.
import type { IncomingMessage, Server as HttpServer, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { getSystemErrorName } from 'node:util';

/** libuv's TCP or pipe handle of a server. Calls return 0 or -errno. */
export interface ListenHandle {
  readonly fd: number;
  listen(backlog: number): number;
  /** A pipe has none. */
  getsockname?(into: object): number;
  close(callback?: () => void): void;
  ref(): void;
  unref(): void;
}

/** The same of a connection. */
export interface StreamHandle {
  reading: boolean;
  readStart(): number;
  getsockname?(into: object): number;
  getpeername?(into: object): number;
}

/** What listen() has made of its arguments. A path comes as `address`, with the port -1. */
export type ListenArguments = [
  address: string | null,
  port: number | null | undefined,
  addressType: number | null,
  backlog: number | undefined,
  fd?: number,
  flags?: number,
];

export interface NodeServer extends HttpServer {
  _handle: ListenHandle | null;
  _connections: number;
  allowHalfOpen: boolean;
  pauseOnConnect: boolean;
  noDelay: boolean;
  keepAlive: boolean;
  /** In seconds. */
  keepAliveInitialDelay: number;
  highWaterMark: number;
  maxHeaderSize: number | undefined;
  blockList?: { check(address: string, family: string): boolean };
  /** Binds and listens. Every form of listen() ends here. */
  _listen2(...args: ListenArguments): void;
  _emitCloseIfDrained(): void;
}

/** Its callbacks stand under numbers, which its class names. */
export interface NodeParser {
  [callback: number]: (...args: unknown[]) => unknown;
  constructor: Record<'kOnHeadersComplete' | 'kOnBody' | 'kOnMessageComplete', number>;
  incoming: IncomingMessage | null;
  maxHeaderPairs: number;
  socket: unknown;
  onIncoming(req: IncomingMessage, keepAlive: boolean): number;
  execute(bytes: Buffer): number | Error;
  finish(): Error | undefined;
}

export interface NodeSocket extends Socket {
  _handle: object | null;
  server: NodeServer;
  _server: NodeServer;
  _httpMessage?: ServerResponse | null;
  parser?: NodeParser | null;
  /** Notes activity, for setTimeout(). */
  _unrefTimer(): void;
  _reset(): this;
}

export interface NodeResponse {
  _header: string | null;
  _headerSent: boolean;
  /** The connection ends with it. */
  _last: boolean;
  _sent100: boolean;
  maxRequestsOnConnectionReached: boolean;
  /** Past all framing. It waits for earlier replies of the connection. */
  _writeRaw(bytes: Uint8Array, encoding: null, callback: () => void): boolean;
}

/** One of Node's own symbols, from an object that has it. */
export function symbolOf(owner: object, description: string): symbol | undefined {
  return Object.getOwnPropertySymbols(owner).find((symbol) => symbol.description === description);
}

/** An error as Node makes it of a failed system call. */
export function systemError(errno: number, syscall: string): NodeJS.ErrnoException {
  const code = getSystemErrorName(errno);
  return Object.assign(new Error(`${syscall} ${code}`), { errno, code, syscall });
}
