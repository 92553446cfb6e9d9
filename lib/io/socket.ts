import { codedError } from '../errors.js';
import { prepareClientTls } from '../runtime/tls/client.js';
import type { ConnectOptions, Socket, WaitOptions } from '../types/io.js';
import { ADDRESS_KEYS, checkAddress, checkBytes, checkInteger, invalid, MAX_BYTES, WAIT_KEYS } from './checks.js';
import { Connection, type Cut } from './connection.js';
import { checkWait, Limit } from './limit.js';
import { openLink } from './secure.js';

const CONNECT_KEYS = [...ADDRESS_KEYS, 'tls', ...WAIT_KEYS];
const UNTIL_KEYS = [...WAIT_KEYS, 'maxBytes'];
const DEFAULT_UNTIL_BYTES = 16 * 1024 * 1024;

function cutShort(sizeBytes: number, wanted: string): Error {
  return codedError('ERR_UNEXPECTED_END', `the peer ended the connection after ${sizeBytes} bytes, ${wanted}`);
}

const anything: Cut<Buffer | null> = (inbox, ended) => {
  if (inbox.size > 0) return inbox.take();
  return ended ? null : undefined;
};

function exactly(sizeBytes: number): Cut<Buffer> {
  return (inbox, ended) => {
    if (inbox.size >= sizeBytes) return inbox.take(sizeBytes);
    if (ended) throw cutShort(inbox.size, `of the ${sizeBytes} expected`);
    return undefined;
  };
}

function until(delimiter: Uint8Array, maxBytes: number): Cut<Buffer> {
  let searched = 0;
  return (inbox, ended) => {
    const index = inbox.size < delimiter.length ? -1 : inbox.peek().indexOf(delimiter, searched);
    searched = index < 0 ? Math.max(0, inbox.size - delimiter.length + 1) : index;
    if (searched > maxBytes) throw codedError('ERR_FRAME_TOO_LARGE', `no delimiter within maxBytes (${maxBytes})`);
    if (index >= 0) return inbox.take(index, delimiter.length);
    if (ended) throw cutShort(inbox.size, 'before the delimiter');
    return undefined;
  };
}

/** A protocol asks for the same delimiter again and again. */
let lastDelimiter = { text: '\n', bytes: Buffer.from('\n') };

function delimiterOf(value: unknown): Uint8Array {
  const delimiter = checkBytes('the delimiter', value);
  if (delimiter.length === 0) throw invalid('the delimiter', 'at least one byte', value);
  if (typeof delimiter !== 'string') return delimiter;
  if (delimiter !== lastDelimiter.text) lastDelimiter = { text: delimiter, bytes: Buffer.from(delimiter) };
  return lastDelimiter.bytes;
}

/** One user's hold on a connection. A pool takes it away, so a socket kept too long cannot reach the next user's. */
export class Lease implements Socket {
  readonly alpn: string | undefined;
  #connection: Connection | undefined;

  constructor(connection: Connection) {
    this.alpn = connection.alpn;
    this.#connection = connection;
  }

  static revoke(lease: Lease): void {
    lease.#connection = undefined;
  }

  read(options?: WaitOptions): Promise<Buffer | null> {
    return this.#attempt((connection) => {
      checkWait('read', options);
      return connection.read(anything, options);
    });
  }

  readExactly(sizeBytes: number, options?: WaitOptions): Promise<Buffer> {
    return this.#attempt((connection) => {
      checkWait('readExactly', options);
      return connection.read(exactly(checkInteger('the size', sizeBytes, 0, MAX_BYTES)), options);
    });
  }

  readUntil(delimiter: string | Uint8Array, options?: WaitOptions & { maxBytes?: number }): Promise<Buffer> {
    return this.#attempt((connection) => {
      checkWait('readUntil', options, UNTIL_KEYS);
      const maxBytes = checkInteger('maxBytes', options?.maxBytes ?? DEFAULT_UNTIL_BYTES, 0, MAX_BYTES);
      return connection.read(until(delimiterOf(delimiter), maxBytes), options);
    });
  }

  write(data: string | Uint8Array, options?: WaitOptions): Promise<void> {
    return this.#attempt((connection) => {
      checkWait('write', options);
      return connection.write(checkBytes('the data', data), options);
    });
  }

  end(data?: string | Uint8Array, options?: WaitOptions): Promise<void> {
    return this.#attempt((connection) => {
      checkWait('end', options);
      if (data === undefined) return connection.end(options);
      const written = connection.write(checkBytes('the data', data), options);
      void connection.end(undefined);
      return written;
    });
  }

  destroy(error?: Error): void {
    this.#connection?.destroy(error);
  }

  /** Turns a throw into a rejection, without the extra promise of an async function. */
  #attempt<Result>(call: (connection: Connection) => Promise<Result>): Promise<Result> {
    try {
      if (!this.#connection) throw codedError('ERR_SOCKET_CLOSED', 'the socket has gone back to its pool');
      return call(this.#connection);
    } catch (error) {
      return Promise.reject(error);
    }
  }
}

/** Opens a TCP or Unix connection. */
export async function connect(options: ConnectOptions): Promise<Socket> {
  checkWait('connect', options ?? null, CONNECT_KEYS);
  const target = checkAddress(options);
  const tls = prepareClientTls(options.tls, target);
  const limit = Limit.of('connect', options);
  try {
    return new Lease(new Connection(await openLink(target, tls, limit), target));
  } finally {
    limit?.clear();
  }
}
