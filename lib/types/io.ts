import type { Awaitable } from './app.js';
import type { ClientTlsOptions } from './tls.js';

export interface WaitOptions {
  /** Rejects with `ETIMEDOUT`. Default: off, as with 0. */
  timeoutMs?: number;
  /** Rejects with `ABORT_ERR`, whose `cause` is the signal's reason. */
  signal?: AbortSignal;
}

/** A `port`, or the `path` of a Unix socket. */
export interface Address {
  /** A name or an IP address. Default: `localhost`. */
  host?: string;
  port?: number;
  path?: string;
}

/** The timeout and the signal cover the look-up, connecting and the handshake. */
export interface ConnectOptions extends Address, WaitOptions {
  /** Verifies the server's certificate and name, unless told otherwise. Default: false. */
  tls?: boolean | ClientTlsOptions;
}

/** One read at a time. A read that fails consumes nothing, and what a read returns is yours to keep. */
export interface Socket {
  /** The protocol that the server chose from `tls.alpn`. */
  readonly alpn: string | undefined;
  /** What has arrived, at least one byte; null at the end. */
  read(options?: WaitOptions): Promise<Buffer | null>;
  readExactly(sizeBytes: number, options?: WaitOptions): Promise<Buffer>;
  /** What comes before the delimiter, which is consumed too. `maxBytes` defaults to 16 MiB. */
  readUntil(delimiter: string | Uint8Array, options?: WaitOptions & { maxBytes?: number }): Promise<Buffer>;
  /** Resolves once the kernel has all of it. A write that fails closes the socket. */
  write(data: string | Uint8Array, options?: WaitOptions): Promise<void>;
  /** Sends what is waiting, `data` and then FIN. Reading goes on until the peer ends too. */
  end(data?: string | Uint8Array, options?: WaitOptions): Promise<void>;
  /** Closes now. Whatever waits is rejected, with `error` if there is one. */
  destroy(error?: Error): void;
}

export interface PoolOptions extends Address, Pick<ConnectOptions, 'tls'> {
  /** Connections, in this worker. Default: 32. */
  max?: number;
  /** How long an unused connection is kept. 0 sets no limit. Default: 30,000. */
  idleMs?: number;
  /** Calls that may wait for a connection. Past it: `ERR_POOL_FULL`, which answers 503. Default: 1,024. */
  backlog?: number;
  /** The default for `use`. */
  timeoutMs?: number;
}

export interface Pool {
  /** Lends a connection until `task` settles. The options cover the wait, connecting and the task's IO. */
  use<Result>(task: (socket: Socket) => Awaitable<Result>, options?: WaitOptions): Promise<Result>;
  /** Refuses calls that have no connection yet, and resolves when the others have finished. */
  close(): Promise<void>;
}

/** The timeout and the signal kill the program's whole process group. */
export interface RunOptions extends WaitOptions {
  /** Standard input. Default: empty. */
  input?: string | Uint8Array;
  /** Both outputs together. Past it the group is killed: `ERR_OUTPUT_TOO_LARGE`. Default: 16 MiB. */
  maxBytes?: number;
  cwd?: string | URL;
  /** The whole environment. Default: `process.env`. */
  env?: Record<string, string | undefined>;
}

export interface RunResult {
  /** Null if a signal ended the program. */
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: Buffer;
  stderr: Buffer;
}

/** Without an address or a file, the log goes to standard output. */
export interface LoggerOptions extends Address {
  /** For a `port`. Default: `tcp`. */
  protocol?: 'tcp' | 'udp';
  /** Appended to, and opened again after it has been rotated. */
  file?: string;
  /** A batch leaves once it is this large. Default: 16 KiB. */
  flushBytes?: number;
  /** A batch leaves once it is this old. Default: 100. */
  flushMs?: number;
  /** What may wait for delivery. Past it, records are dropped. Default: 4 MiB. */
  maxBytes?: number;
}

export interface Logger {
  /** Takes one record as it is, with no newline added. Never waits; false means that it was dropped. */
  write(record: string | Uint8Array): boolean;
  /** Resolves once the kernel has every record written so far. `timeoutMs` defaults to 10,000. */
  flush(options?: WaitOptions): Promise<void>;
  /** Delivers what it can within `timeoutMs` (default: 5,000), drops the rest, and resolves. */
  close(options?: WaitOptions): Promise<void>;
  /** Records that were refused or given up. */
  readonly dropped: number;
}

export interface DictOptions {
  /** From 4 KiB to 64 GiB, bookkeeping included. Touched only as it fills. */
  sizeBytes: number;
  /** Lets a full dictionary evict any entry, also one that has no TTL or that `add` has made. Default: false. */
  cache?: boolean;
}

export interface ExpiryOptions {
  /** Default: the entry never expires, as with 0. */
  ttlMs?: number;
}

/** Every call is synchronous and atomic. A value comes back with the type that it was stored with. */
export interface SharedDict {
  get(key: string): string | number | boolean | Buffer | undefined;
  /** Throws `ERR_DICT_FULL`, and changes nothing, if evicting the entries that may be evicted would not make room. */
  set(key: string, value: string | number | boolean | Uint8Array, options?: ExpiryOptions): void;
  /** Like `set`, but returns false and changes nothing if the key is there. Only a cache evicts its entry. */
  add(key: string, value: string | number | boolean | Uint8Array, options?: ExpiryOptions): boolean;
  /** Returns whether the key was there. */
  delete(key: string): boolean;
  /** Adds `by` (default: 1) and returns the sum. A missing key starts from 0, and only then takes `ttlMs`. */
  incr(key: string, by?: number, options?: ExpiryOptions): number;
}
