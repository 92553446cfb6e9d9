// Non-blocking stream sockets. A descriptor belongs to the process, so any thread may be handed its number.
// Only those made here are accepted: any other number, or a closed one, gives EBADF.
import { isIP } from 'node:net';
import { constants } from 'node:os';
import { type Endpoint, host as machine } from '../../bridge/host.js';
import { sys } from '../../bridge/sys.js';
import { codedError } from '../../errors.js';
import type { SocketOptions as ServerSocketOptions } from '../../types/options.js';
import { checkInteger, checkObject, wrongType } from './checks.js';

export type SocketOptions = Omit<ServerSocketOptions, 'backlog'>;

export interface Address {
  host: string;
  port: number;
}

export interface ConnectOptions extends SocketOptions {
  /** A numeric address, since looking a name up would block. Default, and what `localhost` means: 127.0.0.1. */
  host?: string;
  port?: number;
  /** A Unix socket, in place of `host` and `port`. */
  path?: string;
}

export interface ListenOptions extends ConnectOptions {
  /** Default: 0, which picks a free one. */
  port?: number;
  /** Default: 4,096, or the kernel's cap if that is lower. */
  backlog?: number;
  /** Lets several listeners share the port, and the kernel spread connections. See `features.reusePort`. */
  reusePort?: boolean;
}

/** -EAGAIN: nothing can be done now, so wait for the poller. */
export const WOULD_BLOCK: number = -constants.errno.EAGAIN;

const INT_MAX = 2 ** 31 - 1;
const OPTION_TYPES: Record<keyof SocketOptions, 'boolean' | 'number' | 'string'> = {
  noDelay: 'boolean',
  lingerMs: 'number',
  deferAcceptMs: 'number',
  congestion: 'string',
  keepAliveMs: 'number',
  keepAliveIntervalMs: 'number',
  keepAliveProbes: 'number',
  receiveBufferBytes: 'number',
  sendBufferBytes: 'number',
};

function checkOptions(options: SocketOptions): SocketOptions {
  for (const [name, value] of Object.entries(checkObject(options))) {
    if (!Object.hasOwn(OPTION_TYPES, name)) throw codedError('ERR_INVALID_ARG_VALUE', `Unknown socket option: ${name}`);
    if (value === undefined) continue;
    const type = OPTION_TYPES[name as keyof SocketOptions];
    if (typeof value !== type) throw wrongType(name, `a ${type}`);
    if (type === 'number') checkInteger(value, name, 0, INT_MAX);
  }
  return options;
}

function parse({ host, port, path, ...options }: ConnectOptions, leastPort: number): [Endpoint, SocketOptions] {
  checkOptions(options);
  if (path !== undefined) {
    if (typeof path !== 'string') throw wrongType('path', 'a string');
    if (host !== undefined || port !== undefined) {
      throw codedError('ERR_INVALID_ARG_VALUE', 'Give either path, or host and port');
    }
    return [{ path }, options];
  }
  if (host === undefined || host === 'localhost') host = '127.0.0.1';
  if (typeof host !== 'string') throw wrongType('host', 'a string');
  if (!isIP(host)) {
    throw codedError('ERR_INVALID_ARG_VALUE', `host must be an IP address: look ${JSON.stringify(host)} up first`);
  }
  const endpoint = { host, port: checkInteger(port ?? 0, 'port', leastPort, 65535) };
  return [endpoint, { ...options, noDelay: options.noDelay ?? true }];
}

/** Returns a listening descriptor, or throws. Accepted sockets inherit its options. */
export function listen(options: ListenOptions = {}): number {
  const { backlog = 4096, reusePort = false, ...rest } = checkObject(options);
  if (typeof reusePort !== 'boolean') throw wrongType('reusePort', 'a boolean');
  if (reusePort && (!machine.balancesListeners || rest.path !== undefined)) {
    throw codedError('ENOTSUP', 'reusePort would not spread connections here: accept on one thread, and hand them out');
  }
  return sys.listen(...parse(rest, 0), checkInteger(backlog, 'backlog', 1, INT_MAX), reusePort);
}

/**
 * Begins to connect. Returns a descriptor, or -errno if the attempt fails at once. When the descriptor
 * becomes writable, `socketError` says how it went.
 */
export function connect(options: ConnectOptions): number {
  return sys.connect(...parse(checkObject(options), 1));
}

/** Throws for an option that the platform or the socket lacks, and names it. */
export function setOptions(fd: number, options: SocketOptions): void {
  sys.setOptions(fd, checkOptions(options));
}

/** Returns the next connection's descriptor, or -errno. */
export const accept: (listener: number) => number = sys.accept;

/** Returns the bytes read, 0 at the end of the stream, or -errno. By default it may fill the whole buffer. */
export const read: (fd: number, buffer: Uint8Array, offset?: number, length?: number) => number = sys.read;

/** Returns the bytes written, which may be fewer than were given, or -errno. */
export const write: (fd: number, buffer: Uint8Array, offset?: number, length?: number) => number = sys.write;

/** Like `write`, for up to 1,024 buffers in one system call. More than that is a short write. */
export const writev: (fd: number, buffers: readonly Uint8Array[]) => number = sys.writev;

/**
 * Sends part of a file opened with `node:fs`, and may block on the disk. Returns the bytes sent, 0 if the file
 * ends at or before `offset`, or -errno.
 */
export const sendfile: (fd: number, file: number, offset: number, length: number) => number = sys.sendfile;

/** Ends the write side; reading goes on. Returns 0 or -errno. */
export const shutdown: (fd: number) => number = sys.shutdown;

/** Returns 0, or -EBADF. Nothing else closes a socket, not even the end of the thread that made it. */
export const close: (fd: number) => number = sys.close;

/** Takes the socket's pending error: 0 or -errno. */
export const socketError: (fd: number) => number = sys.socketError;

/** Undefined for a Unix socket. Throws for a closed one. */
export const localAddress: (fd: number) => Address | undefined = sys.localAddress;

/** Undefined for a Unix socket. Throws for one that is closed or not connected. */
export const remoteAddress: (fd: number) => Address | undefined = sys.remoteAddress;
