import type { X509Certificate } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Model } from './options.js';
import type { ScheduleEntry } from './schedule.js';
import type { WebSocketHandlers } from './websocket.js';

export type Awaitable<T> = T | PromiseLike<T>;

/** The default export of an app's module. It means the same under every model. */
export interface App<ConnectionData = unknown> {
  /** Awaited in each worker before it gets traffic. It may block. */
  init?(context: InitContext): Awaitable<unknown>;
  /** Awaited after the worker's last reply. */
  dispose?(): Awaitable<unknown>;
  /** Runs first for every request, unless its route has `skipBefore`. A reply returned here ends the request. */
  before?(req: HttpRequest): Awaitable<Reply | undefined | void>;
  /**
   * Keys are `'METHOD /path'`, or `'/path'` for any method, with `:name` segments and a last `*`.
   * A GET route also answers HEAD.
   */
  routes?: Record<string, Handler | HandlerRoute | FixedReply | DirRoute>;
  /** Answers what no route matched. Default: 404, or 405 if the path has routes for other methods. */
  http?: Handler;
  /** In place of `http`: a handler of the web's Request and Response, such as a Hono app's `fetch`. */
  fetch?(request: Request, context: FetchContext): Awaitable<Response>;
  /** In place of `http`: a listener for node:http, such as an Express app. */
  listener?: Listener;
  /** With `fetch`: false keeps Node's own Request and Response in the workers, which are slower. Default: true. */
  replaceGlobals?: boolean;
  stages?: Record<string, Stage>;
  /** Work that runs by the clock: once for each tick, in a worker of its own. */
  schedule?: Record<string, ScheduleEntry>;
  /** Sees what a handler or stage threw, and may return a reply. Default: a stack on standard error and a 500. */
  error?(error: Error & { code?: string }, req: RequestHead): Awaitable<Reply | undefined | void>;
  /** Takes the requests that ask for a WebSocket, on any path, in place of `routes` and `http`. */
  websocket?: WebSocketHandlers<ConnectionData>;
  /** Serves TCP in place of HTTP. */
  tcp?: TcpHandlers<ConnectionData>;
}

export type Handler = (req: HttpRequest) => Awaitable<Reply>;
export type Listener = (req: IncomingMessage, res: ServerResponse) => unknown;

export interface FetchContext {
  /** Empty on a Unix socket. */
  remoteAddress: string;
  /** The server's `data` option. */
  data: unknown;
}

export interface InitContext {
  /** From 0, within the worker's stage. A replacement takes the id of the worker it replaces. */
  workerId: number;
  /** How many workers the stage can have. */
  workerCount: number;
  model: Model;
  /** The stage that this worker runs under `seda`. Undefined for workers that take requests. */
  stage: string | undefined;
  /** Set in the worker that runs the app's `schedule`. It takes no requests, and its `workerId` comes after all others. */
  schedule?: true;
  /** Set in a worker of the pool that the loops share. `workerCount` counts the loops, and these are numbered after them. */
  pool?: true;
  /** The server's `data` option. */
  data: unknown;
}

/** A request without its body. All of it stays valid after `await`, and after the handler has returned. */
export interface RequestHead {
  readonly method: string;
  /** The target as it was sent. */
  readonly url: string;
  /** The target's path, URL-encoded in one way: only letters, digits and `-._~!$&'()*+,;=:@` are not escaped. */
  readonly path: string;
  readonly httpVersion: '1.0' | '1.1' | '2.0';
  readonly query: URLSearchParams;
  /** The route's `:name` segments and its `*`, decoded. */
  readonly params: Record<string, string>;
  /** By lower-case name. Repeated headers are joined with `, `, and cookies with `; `. */
  readonly headers: Record<string, string | undefined>;
  header(name: string): string | undefined;
  /** Empty on a Unix socket. */
  readonly remoteAddress: string;
  /** Only if it has been verified against `tls.ca`. */
  readonly clientCertificate: X509Certificate | undefined;
  /** Aborts when the client has gone, and tells an event stream to end at a shutdown or reload. */
  readonly signal: AbortSignal;
}

export interface HttpRequest extends RequestHead {
  /** `text`, `json` and `bytes` may be called more than once, but not mixed with `body`. */
  text(): Promise<string>;
  /** Bad JSON rejects with `ERR_BAD_JSON`, which answers 400. */
  json<T = unknown>(): Promise<T>;
  bytes(): Promise<Buffer>;
  /** The body as it arrives. The client is read only as fast as this is. */
  readonly body: AsyncIterable<Buffer>;
  /** Like `headers`. Empty until the body has been read. */
  readonly trailers: Record<string, string | undefined>;
}

export type Reply = string | Uint8Array | Response | Forward | ReplyObject;
export type ReplyHeaders = Record<string, string | number | readonly string[] | undefined> | Headers;

export interface ReplyObject {
  /** 200 to 599. Default: 200. */
  status?: number;
  headers?: ReplyHeaders;
  /** Node's and the web's readable streams are async iterables too. */
  body?: string | Uint8Array | AsyncIterable<string | Uint8Array> | null;
  json?: unknown;
  /** A file to send, relative to the app's module. It may be any file, so do not let a client choose it. */
  file?: string | URL;
  /** Sent after the body. A function is called then. The reply has no Content-Length, and cannot be a file. */
  trailers?: ReplyHeaders | (() => Awaitable<ReplyHeaders | undefined>);
}

export interface RouteOptions {
  /** Answers without running the app's `before`. Default: false. */
  skipBefore?: boolean;
}

/** A handler with options. */
export interface HandlerRoute extends RouteOptions {
  handle: Handler;
}

/** Serves what a route's `*` matched, and nothing outside the directory. */
export interface DirRoute extends RouteOptions {
  /** Relative to the app's module. */
  dir: string | URL;
  /** The file that stands for a directory. Default: `index.html`. */
  index?: string | false;
  /** Serves names that start with a dot. Default: false. */
  dotfiles?: boolean;
  /** Sent with each file. */
  headers?: ReplyHeaders;
}

export type FixedReply = string | Uint8Array | (ReplyObject & RouteOptions & { body?: string | Uint8Array | null });

/** What `forward()` returns. */
export interface Forward {
  readonly stage: string;
  readonly payload: unknown;
}

export interface Stage {
  /**
   * After `forward`, the result is the reply. After `call`, it is a payload for the caller. Either may be
   * another `forward`. Bytes arrive as a Buffer. Outside an HTTP request, `req` has an empty method and URL.
   */
  handle(payload: unknown, req: RequestHead): unknown;
  /** Default: from one to the number of usable CPUs. */
  workers?: number | { min?: number; max?: number };
  /** How much work may wait. More is refused. Default: 1,024. */
  queue?: number;
  /** Sheds work so that nine in ten served requests pass this stage within that time. Default: off. */
  targetP90Ms?: number;
}

export type Framing =
  | 'raw'
  /** Ends at LF, and drops a CR before it. Replies end in LF. */
  | 'line'
  /** 1 to 16 bytes. */
  | { delimiter: string | Uint8Array }
  /** The prefix counts the bytes after it. Default: big-endian. */
  | { lengthPrefix: 1 | 2 | 4; endian?: 'big' | 'little' }
  /** Returns the length of the first message, or 0 if it is incomplete. Replies are sent as they are. */
  | ((buffer: Buffer) => number);

export interface TcpHandlers<Data = unknown> {
  /** Default: `raw`. */
  framing?: Framing;
  /** Lets a connection move to another worker between messages. `conn.data` then does not last. */
  stateless?: boolean;
  /** Sent in place of the reply to a message that a stage sheds. Without it the connection is closed. */
  busy?: string | Uint8Array;
  open?(conn: Connection<Data>): Awaitable<unknown>;
  /** What it returns is framed and sent. It is awaited before the connection's next message. */
  message(data: Buffer, conn: Connection<Data>): Awaitable<string | Uint8Array | Forward | undefined | void>;
  /** The peer has finished sending. Defining this keeps the write side open until `conn.end()`. */
  end?(conn: Connection<Data>): Awaitable<unknown>;
  drain?(conn: Connection<Data>): unknown;
  close?(conn: Connection<Data>, error: (Error & { code?: string }) | undefined): Awaitable<unknown>;
}

export interface Connection<Data = unknown> {
  /** Frames and sends. False means "wait for `drain`"; the data is still sent. Does nothing after a close. */
  send(data: string | Uint8Array): boolean;
  /** Like `send`, without framing. */
  write(data: string | Uint8Array): boolean;
  /** Sends `data` as it is, if given, and closes once everything is sent. */
  end(data?: string | Uint8Array): void;
  /** Closes now, and drops what is unsent. */
  destroy(error?: Error): void;
  pause(): void;
  resume(): void;
  data: Data;
  readonly remoteAddress: string;
  /** Only if it has been verified against `tls.ca`. A stateless connection has this and `alpn` only in `open`. */
  readonly clientCertificate: X509Certificate | undefined;
  /** The protocol that was chosen from `tls.alpn`. */
  readonly alpn: string | undefined;
}
