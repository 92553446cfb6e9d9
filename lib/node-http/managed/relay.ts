import { AsyncResource } from 'node:async_hooks';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Exchange, ReplySource } from '../../http/exchange.js';
import { report } from '../../http/failure.js';
import { setImmediate } from '../../timers.js';
import { Reply } from './reply.js';
import type { RequestSocket } from './request-socket.js';

type Response = ServerResponse & { _headerSent: boolean; _expect_continue: boolean };

/** One request of the loop's, from its bytes to the end of the reply that node:http writes for it. */
export class Relay implements ReplySource {
  readonly reply: Reply;
  /** Set once Node has read the head. */
  req: IncomingMessage | undefined = undefined;
  /** What its listeners are to run in, if Node's parser calls them. That has a context of its own. */
  context: AsyncResource | undefined = undefined;
  /** What they have thrown, while the caller can still take it. */
  thrown: { error: unknown } | undefined = undefined;
  /** Whoever has brought the request has returned. */
  handedOver = false;
  private res: ServerResponse | undefined = undefined;

  constructor(
    private readonly socket: RequestSocket,
    readonly exchange: Exchange,
    readonly overHttp2: boolean,
    headOnly: boolean,
    /** Of the log's line, if Node answers before there is a `res`. */
    private readonly status = 400,
  ) {
    this.reply = new Reply(exchange, this, headOnly);
  }

  /** Whether the program has ended the reply. */
  get ended(): boolean {
    return this.reply.over || this.res?.writableEnded === true;
  }

  keepContext(): void {
    this.context = new AsyncResource('HTTPINCOMINGMESSAGE');
  }

  /** `res` is the response that has the socket. */
  write(res: ServerResponse | undefined, bytes: Buffer, lasting: boolean): void {
    const { reply } = this;
    if (this.socket.loopContinues && (res as Response | undefined)?._expect_continue && isInterim(bytes, '100')) return;
    const isNodes = this.overHttp2 || (res as Response | undefined)?._headerSent || isInterim(bytes, '1');
    try {
      if (reply.unbegun && !reply.midHead && !isNodes) reply.writeRaw(bytes, this.status);
      else reply.write(bytes, lasting);
    } catch (error) {
      // Node has accepted the head, so the program expects no exception.
      report({ method: String(this.req?.method), path: String(this.req?.url).split('?')[0] }, error);
      reply.answer(500);
    }
    if (reply.over || this.res || !res) return;
    this.res = res;
    res.prependListener('finish', () => {
      reply.end();
      this.socket.forgetRelay(this);
    });
  }

  /** Its socket has closed. */
  close(failed: boolean): void {
    // So that the loop counts and logs a request that Node has refused without a word.
    if (!this.req && !this.overHttp2 && this.reply.unbegun) this.reply.writeRaw(Buffer.alloc(0), this.status);
    this.reply.end(failed);
  }

  onRoom(): void {
    this.reply.full = false;
    this.socket.onRoom();
  }

  onGone(): void {
    this.reply.release();
  }

  /** An event stream would never end, and its client reconnects by itself. */
  onStop(): void {
    // Later, since this may be the stream's first write.
    setImmediate(() => {
      if (this.reply.over) return;
      this.reply.release();
      this.exchange.end();
      this.socket.abandon(this);
    });
  }
}

const isInterim = (bytes: Buffer, status: string): boolean => {
  const line = bytes.toString('latin1', 0, 12);
  return line.startsWith(`HTTP/1.1 ${status}`) && !line.endsWith('101');
};
