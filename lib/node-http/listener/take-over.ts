// `upgrade` and `connect`. The loop passes such a connection on as raw TCP, from the request's first byte, and the
// server's own code parses the head and emits the event.
import type { Server } from 'node:http';
import { isIPv6 } from 'node:net';
import { Duplex } from 'node:stream';
import type { Connection, TcpHandlers } from '../../types/app.js';

type Callback = (error?: Error | null) => void;

export interface TakeOver {
  events: { upgrade: boolean; connect: boolean };
  handlers: TcpHandlers;
}

class TakenSocket extends Duplex {
  readonly remoteAddress: string | undefined;
  readonly remoteFamily: string | undefined;
  /** node:http has this until it hands the socket over. */
  parser: unknown;
  onRoom: Callback | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly connection: Connection) {
    super();
    this.remoteAddress = connection.remoteAddress || undefined;
    this.remoteFamily = this.remoteAddress && (isIPv6(this.remoteAddress) ? 'IPv6' : 'IPv4');
  }

  receive(bytes: Buffer | null): void {
    this.timer?.refresh();
    if (!this.push(bytes) && bytes) this.connection.pause();
  }

  override _read(): void {
    this.connection.resume();
  }

  override _write(bytes: Buffer, _: BufferEncoding, callback: Callback): void {
    this.timer?.refresh();
    if (this.connection.write(bytes)) callback();
    else this.onRoom = callback;
  }

  override _final(callback: Callback): void {
    this.connection.end();
    callback();
  }

  override _destroy(error: Error | null, callback: Callback): void {
    clearTimeout(this.timer);
    // What has been written still goes out, as from a socket's own buffer.
    this.connection.end();
    callback(error);
  }

  destroySoon(): void {
    this.end();
  }

  setTimeout(ms: number, callback?: () => void): this {
    clearTimeout(this.timer);
    this.timer = ms > 0 ? setTimeout(() => this.emit('timeout'), ms).unref() : undefined;
    return callback && ms > 0 ? this.once('timeout', callback) : this;
  }

  // The server's options hold for every connection.
  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }
}

const socketOf = (connection: Connection): TakenSocket => connection.data as TakenSocket;

/** Undefined if the server listens for neither event. */
export function takeOver(server: Server): TakeOver | undefined {
  const events = { upgrade: server.listenerCount('upgrade') > 0, connect: server.listenerCount('connect') > 0 };
  if (!events.upgrade && !events.connect) return undefined;
  const handlers: TcpHandlers = {
    open(connection) {
      const socket = (connection.data = new TakenSocket(connection));
      // Node looks after slow heads only on a server that listens.
      const slow = setTimeout(() => socket.parser && socket.destroy(), server.headersTimeout || 60_000).unref();
      socket.once('close', () => clearTimeout(slow));
      server.emit('setSecureContext' in server ? 'secureConnection' : 'connection', socket);
    },
    message: (bytes, connection) => socketOf(connection).receive(bytes),
    end: (connection) => socketOf(connection).receive(null),
    drain(connection) {
      const socket = socketOf(connection);
      const { onRoom } = socket;
      socket.onRoom = undefined;
      onRoom?.();
    },
    // Without the error, which would end the worker if nobody listened for it.
    close: (connection) => void socketOf(connection)?.destroy(),
  };
  return { events, handlers };
}
