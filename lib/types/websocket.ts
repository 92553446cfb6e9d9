import type { Awaitable, ReplyHeaders, ReplyObject, RequestHead } from './app.js';

/** A connection stays with one worker. `open` and each `message` are awaited before its next event. */
export interface WebSocketHandlers<Data = unknown> {
  /** Runs after `before`. Returning nothing accepts; a `Response`, or a reply with a `status`, refuses. */
  upgrade?(
    req: RequestHead,
  ): Awaitable<Acceptance<Data> | Response | (ReplyObject & { status: number }) | undefined | void>;
  open?(ws: WebSocketConnection<Data>): Awaitable<unknown>;
  /** Text arrives as a string. What it returns is not sent. */
  message(data: string | Buffer, ws: WebSocketConnection<Data>): Awaitable<unknown>;
  /** Follows a `send` that has returned false, once there is room again. */
  drain?(ws: WebSocketConnection<Data>): unknown;
  /** The code is that of whoever closed first: 1005 if it gave none, and 1006 if the connection just ended. */
  close?(ws: WebSocketConnection<Data>, code: number, reason: string): Awaitable<unknown>;
}

export interface Acceptance<Data = unknown> {
  /** Becomes `ws.data`. */
  data?: Data;
  /** One of the subprotocols that the client has offered. */
  protocol?: string;
  headers?: ReplyHeaders;
}

/** Once it has closed, its methods do nothing. */
export interface WebSocketConnection<Data = unknown> {
  /** A string goes as text. False means "wait for `drain`"; the data is still sent. */
  send(data: string | Uint8Array): boolean;
  /** Closes after what has been sent. Default: 1000. The reason may have 123 bytes. */
  close(code?: number, reason?: string): void;
  /** Sends it what is published to the topic from now on, its own messages included. */
  subscribe(topic: string): void;
  unsubscribe(topic: string): void;
  data: Data;
  /** What `send` has been given and the socket is not yet known to have taken. */
  readonly bufferedBytes: number;
  readonly remoteAddress: string;
}
