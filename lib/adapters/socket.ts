import { type Server, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { BodyType, Flag } from '../bridge/layout.js';
import type { Chunk } from '../bridge/outbound.js';
import { codedError, statusOf } from '../errors.js';
import type { Exchange, ReplySource } from '../http/exchange.js';
import { report } from '../http/failure.js';
import { ReplyHead } from '../http/reply-head.js';
import { rawTrailers } from '../request/head.js';
import { detachSignal, drain, type NodeRequest, type NodeResponse, storeHeader } from './node-internals.js';
import { isInterim, parseHead, parseInterim, ReplyWriter } from './reply-writer.js';
import { SocketFacts } from './socket-facts.js';

type Callback = () => void;

/**
 * Stands where node:http has a net.Socket, for the length of one request: the next one of the connection may go to
 * another worker. It carries bodies only, since the loop does the framing.
 */
export class RequestSocket extends SocketFacts implements ReplySource {
  readable = true;
  writable = true;
  destroyed = false;
  /** The client has been left waiting for a 100 Continue. */
  owesContinue = false;
  server: Server | undefined;
  /** What has been written since the client stopped keeping up. */
  writableLength = 0;
  /** ServerResponse writes to both of these. */
  _httpMessage: NodeResponse | null = null;
  readonly _writableState = { corked: 0 };
  readonly #exchange: Exchange;
  #req!: NodeRequest;
  #res!: NodeResponse;
  #pieces: AsyncIterator<Buffer> | undefined;
  #reading = false;
  #writer: ReplyWriter | undefined;
  /** Callbacks of writes that wait for room. Undefined while there is room. */
  #waiting: Callback[] | undefined;
  /** The exchange is no longer this socket's to answer. */
  #released = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(exchange: Exchange, text: string) {
    super(text);
    this.#exchange = exchange;
  }

  get readableHighWaterMark(): number {
    return 64 * 1024;
  }

  get writableHighWaterMark(): number {
    return 64 * 1024;
  }

  get writableCorked(): number {
    return 0;
  }

  attach(req: NodeRequest, res: NodeResponse, pieces: AsyncIterator<Buffer> | undefined): void {
    this.#req = req;
    this.#res = res;
    const headOnly = req.method === 'HEAD';
    // The loop decides on framing and persistence, also for HTTP/1.0.
    res.shouldKeepAlive = res.useChunkedEncodingByDefault = true;
    // An own property, which outlasts a change of prototype.
    res._storeHeader = (firstLine, headers) => {
      storeHeader.call(res, firstLine, headers);
      res._headerSent = true;
      res.chunkedEncoding = false;
      this.#takeHead(headers, headOnly);
    };
    res.assignSocket(this as unknown as Socket);
    res.on('prefinish', () => this.#endReply());
    res.on('finish', () => this.#onFinish());
    this.#exchange.watch(() => this.destroy());
    if (!pieces) return this.#endBody();
    this.#pieces = pieces;
    req.on('close', () => void pieces.return?.());
    // At once, or a quick reply would tell the loop that nobody wants the body.
    this.resume();
  }

  /** For a listener that has thrown. True if nothing has been sent, and the caller now has to answer. */
  giveUp(): boolean {
    if (this.#res.writableEnded) return false;
    const unanswered = this.#unanswered;
    this.#released ||= unanswered;
    this.destroy();
    return unanswered;
  }

  /** `req` wants more of the body. */
  resume(): this {
    if (this.#reading || !this.#pieces) return this;
    this.#reading = true;
    this.#pieces.next().then(
      // Outside the promise, where what the app's listeners throw would become a rejection.
      (result) => process.nextTick(() => this.#onPiece(result)),
      (error) => this.#onBodyError(error),
    );
    return this;
  }

  write(data: Chunk, encoding?: BufferEncoding | Callback | null, callback?: Callback | null): boolean {
    if (typeof encoding === 'function') return this.write(data, null, encoding);
    this.#timer?.refresh();
    const chunk =
      typeof data === 'string' && data && encoding && encoding !== 'utf8' ? Buffer.from(data, encoding) : data;
    if (!this.#writer || isInterim(data, encoding)) this.#sendInterim(data);
    else if (!this.#released && this.#writer.write(chunk) === false) this.#waiting ??= [];
    if (this.#waiting) this.writableLength += chunk.length;
    if (callback && this.#waiting) this.#waiting.push(callback);
    else if (callback) process.nextTick(callback);
    return !this.#waiting;
  }

  onRoom(): void {
    const callbacks = this.#waiting ?? [];
    this.#waiting = undefined;
    this.writableLength = 0;
    this.#timer?.refresh();
    if (this.#res.writableEnded) this.#endReply();
    for (const callback of callbacks) process.nextTick(callback);
    process.nextTick(drain, this.#res);
  }

  onGone(): void {
    this.destroy();
  }

  /** An event stream would never end, and its client reconnects by itself. */
  onStop(): void {
    if (!this.#writer?.head.isEventStream) return;
    // Later, since this may be the stream's first write.
    setImmediate(() => {
      if (!this.#released) this.#writer?.end();
      this.destroy();
    });
  }

  destroy(error?: Error): this {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.readable = this.writable = false;
    clearTimeout(this.#timer);
    if (!this.#released && this.#writer?.state !== 'ended') this.#exchange.hangUp();
    this.#released = true;
    void this.#pieces?.return?.();
    process.nextTick(() => {
      if (error && this.listenerCount('error') > 0) this.emit('error', error);
      this.#req.destroy(codedError('ECONNRESET', 'aborted'));
      this.emit('close', error !== undefined);
    });
    return this;
  }

  /** A reply that the app has ended is still sent. */
  end(): this {
    return this.#res.writableEnded ? this : this.destroy();
  }

  destroySoon(): void {
    this.end();
  }

  setTimeout(ms: number, callback?: Callback): this {
    clearTimeout(this.#timer);
    this.#timer = ms > 0 && !this.#released ? setTimeout(() => this.#onTimeout(), ms).unref() : undefined;
    return callback && ms > 0 ? this.once('timeout', callback) : this;
  }

  // The loop gathers writes by itself, and the server's options hold for every connection.
  cork(): void {}
  uncork(): void {}

  pause(): this {
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  /** Nothing has been sent, and the exchange is still this socket's to answer. */
  get #unanswered(): boolean {
    return !this.#released && (this.#writer?.state ?? 'waiting') === 'waiting';
  }

  #takeHead(given: unknown, headOnly: boolean): void {
    try {
      const head = parseHead(this.#res._header, given);
      // The client may or may not send its body now, so nothing after it can be trusted.
      if (this.owesContinue) head.flags |= Flag.Hangup;
      this.#writer = new ReplyWriter(this.#exchange, this, head, headOnly);
    } catch (error) {
      this.#report(error);
      this.#answer(500);
    }
  }

  #sendInterim(data: Chunk): void {
    if (!this.#unanswered || data.length === 0) return;
    try {
      const { status, text } = parseInterim(typeof data === 'string' ? data : Buffer.from(data).toString('latin1'));
      this.#exchange.sendInterim(`${text}\r\n`);
      if (status === 100) this.owesContinue = false;
    } catch (error) {
      this.#report(error);
    }
  }

  /** Node has accepted the head, so the app expects no exception, and one from a callback would end the worker. */
  #report(error: unknown): void {
    report({ method: String(this.#req.method), path: String(this.#req.url).split('?')[0] }, error);
  }

  /** Answers in the app's place, if nothing has been sent. What the app writes from then on is dropped. */
  #answer(status: number): void {
    if (!this.#unanswered) return;
    this.#released = true;
    this.#exchange.send(new ReplyHead(status), BodyType.Text, STATUS_CODES[status] as string);
  }

  #onPiece(result: IteratorResult<Buffer>): void {
    this.#reading = false;
    this.#timer?.refresh();
    if (this.destroyed || this.#req.destroyed) return;
    if (result.done) this.#endBody();
    else if (this.#req.push(result.value)) this.resume();
  }

  #endBody(): void {
    this.#pieces = undefined;
    this.#req.complete = true;
    const { trailers } = this.#exchange;
    if (trailers) {
      // Once a request is complete, Node takes these for trailers.
      const raw = rawTrailers(trailers);
      this.#req._addHeaderLines(raw, raw.length);
    }
    this.#req.push(null);
  }

  /** Like node:http, the server answers a body that it refuses, and the app sees the request abort. */
  #onBodyError(error: unknown): void {
    this.#answer(statusOf(error));
    this.destroy();
  }

  #endReply(): void {
    if (this.#released || this.#waiting) return;
    this.#writer?.end(this.#res._trailer);
    this.#released = true;
  }

  #onFinish(): void {
    const req = this.#req;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    detachSignal(req);
    if (!req._consuming && !req._readableState.resumeScheduled) req._dump();
    if (this._httpMessage) this.#res.detachSocket(this as unknown as Socket);
    process.nextTick(() => this.#close());
  }

  #close(): void {
    const res = this.#res;
    if (res._closed) return;
    res.destroyed = res._closed = true;
    res.emit('close');
    // A body that was never invited would be waited for until its timeout.
    if (this.owesContinue && !this.#req.complete) this.#exchange.dropBody();
    // Apps that keep a list of sockets would never let go of this one.
    if (this.listenerCount('close') === 0) return;
    if (this.#req.closed) this.destroy();
    else this.#req.once('close', () => this.destroy());
  }

  #onTimeout(): void {
    this.emit('timeout');
    const heard = !this.#req.complete && this.#req.emit('timeout', this);
    if (!this.#res.emit('timeout', this) && !heard) this.destroy();
  }
}
