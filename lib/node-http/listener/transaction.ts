import { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { Flag } from '../../bridge/layout.js';
import type { Chunk } from '../../bridge/outbound.js';
import { codedError, statusOf } from '../../errors.js';
import type { Exchange, ReplySource } from '../../http/exchange.js';
import { report } from '../../http/failure.js';
import { rawTrailers } from '../../runtime/request/head.js';
import { answer, bodyError, raise } from './client-error.js';
import type { Client, Pending } from './client.js';
import { divert } from './diverted-request.js';
import { detachSignal, drain, type NodeRequest, type NodeResponse, storeHeader } from './node-internals.js';
import { isInterim, parseHead, parseInterim, ReplyWriter } from './reply-writer.js';
import type { Callback, ClientSocket } from './socket.js';

/** Infinity would be boxed. */
const MANY = 2 ** 30 - 1;

const asSocket = ({ socket }: Client): Socket => socket as unknown as Socket;

/**
 * Joins a `req` and its `res` to their exchange.
 *
 * A socket serves one ServerResponse at a time. So the `outlet`, which is `res.socket`, is the connection's only while
 * that is free. A request that runs beside others, pipelined or over HTTP/2, gets a branch of it.
 */
export class Transaction implements Pending, ReplySource {
  /** The client has been left waiting for a 100 Continue. */
  owesContinue = false;
  /** What has been written since the client stopped keeping up. */
  writableLength = 0;
  closeListeners = MANY;
  private outlet: Client;
  private reading = false;
  private writer: ReplyWriter | undefined = undefined;
  /** Callbacks of writes that wait for room. Undefined while there is room. */
  private waiting: Callback[] | undefined = undefined;
  /** The exchange is no longer this one's to answer. */
  private released = false;
  private aborted = false;
  private unfollow: Callback | undefined = undefined;

  /** A `lone` client is this request's alone, and ends with it. */
  constructor(
    private readonly exchange: Exchange,
    private readonly client: Client,
    private readonly lone: boolean,
    private readonly req: NodeRequest,
    readonly res: NodeResponse,
    private pieces: AsyncIterator<Buffer> | undefined,
  ) {
    const headOnly = req.method === 'HEAD';
    // The loop decides on framing and persistence, also for HTTP/1.0.
    res.shouldKeepAlive = res.useChunkedEncodingByDefault = true;
    // An own property, which outlasts a change of prototype.
    res._storeHeader = (firstLine, headers) => {
      storeHeader.call(res, firstLine, headers);
      res._headerSent = true;
      res.chunkedEncoding = false;
      this.takeHead(headers, headOnly);
    };
    this.outlet = client.idle && req.httpVersionMajor === 1 ? client : client.branch();
    client.add(this);
    this.plugIn();
    res.on('prefinish', () => this.endReply());
    res.on('finish', () => this.onFinish());
    exchange.watch(() => this.onGone());
    if (pieces) this.beginBody(pieces);
    else this.endBody();
  }

  get sent(): boolean {
    return this.writer?.state === 'ended';
  }

  /** For a listener that has thrown. True if nothing has been sent, and the caller now has to answer. */
  giveUp(): boolean {
    if (this.res.writableEnded) return false;
    const { unanswered } = this;
    this.released ||= unanswered;
    this.drop();
    return unanswered;
  }

  write(data: Chunk, encoding?: BufferEncoding | null, callback?: Callback | null): boolean {
    this.touch();
    const chunk =
      typeof data === 'string' && data && encoding && encoding !== 'utf8' ? Buffer.from(data, encoding) : data;
    if (!this.writer || isInterim(data, encoding)) this.sendInterim(data);
    else if (!this.released && this.writer.write(chunk) === false) this.waiting ??= [];
    if (this.waiting) this.writableLength += chunk.length;
    if (callback && this.waiting) this.waiting.push(callback);
    else if (callback) process.nextTick(callback);
    return !this.waiting;
  }

  onRoom(): void {
    const callbacks = this.waiting ?? [];
    this.waiting = undefined;
    this.writableLength = 0;
    this.touch();
    if (this.res.writableEnded) this.endReply();
    for (const callback of callbacks) process.nextTick(callback);
    process.nextTick(drain, this.res);
  }

  onGone(): void {
    // Over HTTP/1, the connection goes with it.
    this.outlet.destroy();
    this.abort();
  }

  /** An event stream would never end, and its client reconnects by itself. */
  onStop(): void {
    if (!this.writer?.head.isEventStream) return;
    // Later, since this may be the stream's first write.
    setImmediate(() => {
      if (this.released) return;
      this.writer?.end();
      this.drop();
    });
  }

  abort(): void {
    if (this.aborted) return;
    this.aborted = true;
    const { client, outlet } = this;
    if (!this.released && !this.sent) this.exchange.hangUp();
    this.released = true;
    void this.pieces?.return?.();
    process.nextTick(() => this.req.destroy(codedError('ECONNRESET', 'aborted')));
    if (outlet === client) return;
    outlet.destroy();
    client.remove(this);
    if (this.lone) client.destroy();
    // The app waits for `close` to let go of this request, and only the end of the connection brings that.
    else if (client.socket.listenerCount('close') > this.closeListeners) client.disconnect();
  }

  timeOut(socket: ClientSocket): boolean {
    const heard = !this.req.complete && this.req.emit('timeout', socket);
    return this.res.emit('timeout', socket) || heard;
  }

  /** Nothing has been sent, and the exchange is still this one's to answer. */
  private get unanswered(): boolean {
    return !this.released && (this.writer?.state ?? 'waiting') === 'waiting';
  }

  private plugIn(): void {
    const { client, outlet } = this;
    outlet.writer = this;
    this.res.assignSocket(asSocket(outlet));
    if (outlet === client) return;
    outlet.add(this);
    client.showBusy();
    // Each of any number of requests may listen for its end.
    client.socket.setMaxListeners(0);
    divert(this.req, asSocket(outlet));
  }

  /** Ends this request for the app, and leaves the connection. */
  private drop(): void {
    const { client, res } = this;
    if (this.outlet === client && !client.socket.destroyed) {
      this.outlet = client.branch();
      if (client.writer === this) {
        client.writer = undefined;
        if (res.socket) res.detachSocket(asSocket(client));
        this.plugIn();
      } else divert(this.req, asSocket(this.outlet));
    }
    this.abort();
  }

  private touch(): void {
    this.client.touch();
    if (this.outlet !== this.client) this.outlet.touch();
  }

  private takeHead(given: unknown, headOnly: boolean): void {
    try {
      const head = parseHead(this.res._header, given);
      // The client may or may not send its body now, so nothing after it can be trusted.
      if (this.owesContinue) head.flags |= Flag.Hangup;
      this.writer = new ReplyWriter(this.exchange, this, head, headOnly);
    } catch (error) {
      this.report(error);
      this.answer(500);
    }
  }

  private sendInterim(data: Chunk): void {
    if (!this.unanswered || data.length === 0) return;
    try {
      const { status, text } = parseInterim(typeof data === 'string' ? data : Buffer.from(data).toString('latin1'));
      this.exchange.sendInterim(`${text}\r\n`);
      if (status === 100) this.owesContinue = false;
    } catch (error) {
      this.report(error);
    }
  }

  /** Node has accepted the head, so the app expects no exception, and one from a callback would end the worker. */
  private report(error: unknown): void {
    report({ method: String(this.req.method), path: String(this.req.url).split('?')[0] }, error);
  }

  /** Answers in the app's place, if nothing has been sent. What the app writes from then on is dropped. */
  private answer(status: number): void {
    if (!this.unanswered) return;
    this.released = true;
    answer(this.exchange, status);
  }

  private beginBody(pieces: AsyncIterator<Buffer>): void {
    const { req } = this;
    // The socket cannot tell which of its requests wants more.
    req._read = (size) => {
      IncomingMessage.prototype._read.call(req, size);
      this.readPiece();
    };
    req.on('close', () => void pieces.return?.());
    // At once, or a quick reply would tell the loop that nobody wants the body.
    this.readPiece();
  }

  private readPiece(): void {
    if (this.reading || !this.pieces) return;
    this.reading = true;
    this.pieces.next().then(
      // Outside the promise, where what the app's listeners throw would become a rejection.
      (result) => process.nextTick(() => this.onPiece(result)),
      (error) => this.onBodyError(error),
    );
  }

  private onPiece(result: IteratorResult<Buffer>): void {
    this.reading = false;
    this.touch();
    // An app that leaves the rest unread never closes `req`.
    if (this.exchange.done) this.unfollow?.();
    if (this.aborted || this.req.destroyed) return;
    if (result.done) this.endBody();
    else if (this.req.push(result.value)) this.readPiece();
  }

  private endBody(): void {
    this.pieces = undefined;
    this.req.complete = true;
    const { trailers } = this.exchange;
    if (trailers) {
      // Once a request is complete, Node takes these for trailers.
      const raw = rawTrailers(trailers);
      this.req._addHeaderLines(raw, raw.length);
    }
    this.req.push(null);
  }

  /** Like node:http, the server answers a body that it refuses, and the app sees the request abort. */
  private onBodyError(error: unknown): void {
    const { client, exchange, unanswered } = this;
    const heard = this.req.httpVersionMajor === 1 && client.socket.server.listenerCount('clientError') > 0;
    const fault = heard && !this.aborted && !this.owesContinue && !this.lone ? bodyError(error) : undefined;
    if (!fault) this.answer(statusOf(error));
    this.released ||= unanswered;
    this.drop();
    if (fault) raise(client, fault, statusOf(error), unanswered ? exchange : undefined);
  }

  private endReply(): void {
    if (this.released || this.waiting) return;
    this.writer?.end(this.res._trailer);
    this.released = true;
  }

  private onFinish(): void {
    const { req, client, outlet } = this;
    detachSignal(req);
    if (!req._consuming && !req._readableState.resumeScheduled) req._dump();
    if (outlet.writer === this && this.res.socket) this.res.detachSocket(asSocket(outlet));
    process.nextTick(() => this.close());
    if (outlet !== client) outlet.remove(this);
    client.remove(this);
    if (!this.pieces || this.exchange.done) return;
    // The body outlasts the reply, but not the socket. What has all arrived can still be read.
    this.unfollow = client.follow(() => this.exchange.done || this.abort());
    req.once('close', this.unfollow);
  }

  private close(): void {
    const { req, res, client, outlet } = this;
    if (res._closed) return;
    res.destroyed = res._closed = true;
    res.emit('close');
    // A body that was never invited would be waited for until its timeout.
    if (this.owesContinue && !req.complete) this.exchange.dropBody();
    // Apps that keep a list of sockets would never let go of these.
    if (!this.lone && (outlet === client || outlet.socket.listenerCount('close') === 0)) return;
    const end = (): void => void [outlet.destroy(), this.lone && client.destroy()];
    if (req.closed) end();
    else req.once('close', end);
  }
}
