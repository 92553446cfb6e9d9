import type { App, Listener } from './app.js';
import type { BrokerOptions } from './broker.js';
import type { DictOptions, LoggerOptions } from './io.js';
import type { TlsOptions } from './tls.js';

export type Model = 'mp' | 'sped' | 'symped' | 'amped' | 'seda' | 'auto';

export interface ServeOptions {
  /**
   * The app's module, as a path (from the working directory) or a file URL. An object or a listener given
   * directly runs as `sped` on the calling thread, and cannot be reloaded.
   */
  app: string | URL | App | Listener;
  /** Default: `sped`, which is one copy of the app. With `workers`, `symped`; with `sticky`, `amped`; with `broker`, `seda`. */
  model?: Model;
  /**
   * Each worker is a copy of the app, with its own memory. Without a `model`, this asks for `symped`.
   * Default: one under `sped`; one per usable CPU under `symped`; the same but at least two under `amped` and for the
   * entry stage of `seda`. Under `mp` it caps the processes: eight per CPU, at least 16. Under `auto` there are as
   * many loops as under `symped`, and a pool as under `amped` with one more for new routes.
   */
  workers?: number;
  /** Requests that always run in a pool beside the loops, written like the keys of `routes`. For `auto`, `symped` and `sped`. */
  offload?: string[];
  /** Requests that always run on the loops. Where patterns overlap, the narrower one holds. */
  inline?: string[];
  /**
   * Keeps each HTTP client with one worker, by `header:NAME`, `cookie:NAME`, `query:NAME` or `ip`. A key that a reply
   * issues belongs to that reply's worker. With several workers, only under `amped` and `seda`.
   */
  sticky?: string;
  /** Default: `localhost`, on both IP families. */
  host?: string;
  /** 0 picks a free port. Default: 3000. */
  port?: number;
  /** A Unix socket to listen on, in place of `host` and `port`. */
  path?: string;
  /**
   * Every connection must begin with a PROXY header, version 1 or 2, which gives its `remoteAddress`. Whoever can
   * connect can claim any address, so let only the proxy connect. Default: false.
   */
  proxyProtocol?: boolean;
  /** HTTP/2 beside HTTP/1.1: by ALPN with `tls`, else by prior knowledge. Default: with `tls`, unless `alpn` leaves it out. */
  http2?: boolean;
  /** Copied to every worker by structured clone, and given to `init`. */
  data?: unknown;
  /**
   * What a worker is. In a process, the app has the main thread, as under `node`. A thread takes less memory, but a
   * crash in native code ends the whole server. Default: `process`.
   */
  isolation?: 'thread' | 'process';
  /**
   * How connections reach the `symped` loops: by a listener each, or from one acceptor that picks the least
   * loaded. Default: `listeners` where the kernel balances them, else `acceptor`.
   */
  accept?: 'listeners' | 'acceptor';
  /** Keeps each worker on one CPU. Default: false. */
  pin?: boolean;
  /** The dictionaries that `sharedDict` of `pentaloop/io` gives, by name. They outlast workers and reloads. */
  shared?: Record<string, DictOptions>;
  /** Logs a line for each HTTP reply. `true` is to standard output. Default: false. */
  accessLog?: boolean | LoggerOptions;
  /** Compresses replies for the clients that accept it. Default: false. */
  compress?: boolean | CompressOptions;
  /** Folders whose files the loop sends by itself, by the path that leads to each. A miss goes on to the app. */
  static?: Record<string, string>;
  /** Keeps the replies that allow it, and answers from them without running the app. Default: false. */
  cache?: boolean | CacheOptions;
  /** Sends stages to other machines, which run `pentaloop stage`. Only under `seda`. */
  broker?: BrokerOptions;
  limits?: Limits;
  timeouts?: Timeouts;
  socket?: SocketOptions;
  /** Serves TLS 1.2 and 1.3 only. */
  tls?: TlsOptions;
  /** A second port, with `/healthz`, `/readyz`, `/stats` and `/metrics`. Default: off. */
  admin?: AdminOptions;
  /** Each worker writes a CPU profile as it ends: to this folder, or for `true` to the working directory. */
  cpuProf?: boolean | string;
  /** How stalls are reported on standard error: as text, or as one line of JSON each. Default: `text`. */
  stallFormat?: 'text' | 'json';
  /** Under `pentaloop run`, the program's timers and scheduled jobs run in every copy, not only the first. Default: false. */
  timersEverywhere?: boolean;
  /** Under `pentaloop run`, a parent process keeps the program's ports, and replaces it when it fails. Default: false. */
  supervise?: boolean;
  /** With `supervise`, a program whose resident memory passes this is replaced, as by a reload. Default: no limit. */
  maxMemoryBytes?: number;
  /** With `supervise`, a release is ready when it calls `process.send('ready')`, not when it listens. Default: false. */
  waitReady?: boolean;
  /** Reloads whenever a file changes that the app has loaded. Default: false. */
  watch?: boolean;
  /** False leaves the app's `schedule` to another server. Default: true. */
  schedule?: boolean;
}

export type Encoding = 'zstd' | 'br' | 'gzip';

export interface CompressOptions {
  /** A smaller body or message goes out as it is. Default: 1,024. */
  minBytes?: number;
  /** In the order that decides where the client's weights do not. Default: `zstd` if Node has it, `br`, `gzip`. */
  encodings?: readonly Encoding[];
  /** Accepts `permessage-deflate`. Default: false. */
  websocket?: boolean;
}

export interface AdminOptions {
  /** 0 picks a free port. */
  port: number;
  /** Default: `127.0.0.1`. The pages ask for no password. */
  host?: string;
}

export interface CacheOptions {
  /** For all stored replies. Default: 64 MiB. */
  sizeBytes?: number;
  /** A larger reply is not stored. Default: an eighth of `sizeBytes`. */
  itemBytes?: number;
}

export interface Limits {
  /** A request's line and headers. Past it: 431, or 414 for the line alone. Default: 32 KiB; at most 64 KiB. */
  headerBytes?: number;
  /** A request's body (past it: 413), and a stage's payload. Default: 32 MiB. */
  bodyBytes?: number;
  /** One TCP or WebSocket message. Past it the connection is closed. Default: 16 MiB. */
  frameBytes?: number;
  /** Open connections, in the whole server. Past it: 503, or a close for TCP. Default: 100,000. */
  connections?: number;
  /** Each loop's buffers, touched only on first use. Default: 256 MiB; at least 4 MiB. */
  memoryBytes?: number;
  /** Requests that wait for one worker. When all such queues are full: 503. Default: 1,024. */
  queue?: number;
  /** Requests that one worker has begun and not finished. Past it: 503. Default: 32,768. */
  inFlight?: number;
  /** Stages that one request may pass through. Past it: 500. Default: 64. */
  hops?: number;
  /** What may wait for one subscriber. Past it, the next message cuts that one off. Default: 8 MiB. */
  subscriberBytes?: number;
}

/** 0 turns a timeout off. */
export interface Timeouts {
  /** For a request's whole head, from its first byte or from the connection's start. Then 408. Default: 30,000. */
  headMs?: number;
  /** Between two pieces of a body or of a TCP message. Then 408, or a close. Default: 30,000. */
  bodyMs?: number;
  /** Between requests. Default: 75,000 for HTTP, which outlasts common load balancers; off for TCP. */
  idleMs?: number;
  /** For a client that reads nothing of a pending reply. Then a reset. Default: 60,000. */
  writeMs?: number;
  /** For a handler to begin its reply. Then 504 or a close, and its worker is replaced. Default: off. */
  handlerMs?: number;
  /** For a worker to yield to its event loop. Then a `stall` is reported, except under `mp`. Default: 100; at least 10. */
  stallMs?: number;
  /** For a whole TLS handshake. Then a reset. Default: 10,000. */
  handshakeMs?: number;
  /** What `close()` and `reload()` give unfinished work. Default: 10,000. 0 gives it no time. */
  graceMs?: number;
}

/** An option that the platform lacks is refused by name. The kernel rounds times up to whole seconds. */
export interface SocketOptions {
  /** Turns Nagle's algorithm off. Default: true. */
  noDelay?: boolean;
  /** SO_LINGER. 0 makes every close a reset. More can block a loop for that long. Default: off. */
  lingerMs?: number;
  /** Accept only once data has come, or this long has passed. Linux only. Default: off. */
  deferAcceptMs?: number;
  /** A congestion control algorithm, such as `cubic` or `bbr`. Linux and FreeBSD. */
  congestion?: string;
  /** Idle time before TCP keep-alive probes begin. Default: off. */
  keepAliveMs?: number;
  keepAliveIntervalMs?: number;
  /** Unanswered probes before the connection is dropped. */
  keepAliveProbes?: number;
  /** Default: 4,096, or the kernel's cap if that is lower. */
  backlog?: number;
  receiveBufferBytes?: number;
  sendBufferBytes?: number;
}
