import { Readable } from 'node:stream';
import { ReadableStream } from 'node:stream/web';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codedError, invalidReply } from '../errors.js';
import { Reader } from '../runtime/topic-reader.js';
import { clientGone } from '../runtime/faults.js';
import { describe, isChunk } from '../values.js';
import type { Exchange, ReplySource } from './exchange.js';
import type { OnError } from './failure.js';
import type { Prepared } from './reply.js';

/** How long a reply's head waits for the first piece. Until it has left, a failure can still be a 500. */
const HEAD_WAIT_MS = 10;
/** What an event stream gets to say goodbye. */
const FAREWELL_MS = 100;
/** A source that is always ready would otherwise keep the thread for as long as the client keeps up. */
const PIECES_PER_TURN = 1024;

interface Source {
  next(): Promise<{ done?: boolean; value?: unknown }>;
  cancel(): unknown;
}

// An iterator's `return` queues behind a pending `next`, so streams are cancelled by their own means.
function open(body: AsyncIterable<unknown>): Source {
  if (body instanceof ReadableStream) {
    const reader = body.getReader();
    return { next: () => reader.read(), cancel: () => reader.cancel() };
  }
  const iterator = body[Symbol.asyncIterator]();
  const cancel = (): unknown => (body instanceof Readable ? body.on('error', () => {}).destroy() : iterator.return?.());
  return { next: () => iterator.next(), cancel };
}

/** Sends a reply whose body is an async iterable, no faster than the client reads. */
export class ReplyStream implements ReplySource {
  private readonly source: Source;
  private readonly reader: Reader;
  private readonly endless: boolean;
  private begun = false;
  private ended = false;
  private sentBytes = 0;
  private timer: NodeJS.Timeout | undefined;
  private resume: (() => void) | undefined;

  constructor(
    private readonly exchange: Exchange,
    private readonly reply: Prepared,
    private readonly body: AsyncIterable<unknown>,
    private readonly onError: OnError,
  ) {
    this.source = open(body);
    this.reader = new Reader();
    this.endless = exchange.isEndless(reply.head);
    exchange.hold();
  }

  /** Answers HEAD. */
  skip(): void {
    this.begin();
    this.stop();
    // A generator that has not begun runs no `finally`, so only the signal can end the subscription that it was given.
    if (this.reply.head.isEventStream) this.exchange.abortion.abort(clientGone);
  }

  /** In a reply that may be `chunked`, the loop can probe the client. */
  async run(chunked = false): Promise<void> {
    this.exchange.probed = chunked && !this.endless;
    if (this.reply.amendHead) this.exchange.watch(() => this.exchange.gone && !this.ended && this.begin());
    else if (this.reply.head.isEventStream) this.begin();
    else this.timer = setTimeout(() => this.begin(), HEAD_WAIT_MS);
    try {
      await this.pump();
    } catch (error) {
      if (this.ended) return;
      const obeyed = this.exchange.abortion.explains(error);
      const { begun } = this;
      this.stop(!obeyed || !this.endless);
      if (!obeyed || !begun) this.onError(error, begun);
    }
  }

  onRoom(): void {
    this.resume?.();
  }

  onGone(): void {
    this.stop(true);
  }

  onStop(): void {
    if (!this.endless) return;
    this.exchange.abortion.abort(() => codedError('ERR_SERVER_CLOSED', 'The worker is stopping'));
    this.timer ??= setTimeout(() => this.stop(), FAREWELL_MS);
  }

  private async pump(): Promise<void> {
    const { exchange, source, reader } = this;
    const next = (): ReturnType<Source['next']> => source.next();
    const { head, type } = this.reply;
    let ahead: ReturnType<Source['next']> | undefined;
    for (let count = 1; !this.ended; count++) {
      const { done, value } = await (ahead ?? Reader.pull(reader, next));
      ahead = undefined;
      if (count === 1) this.reply.amendHead?.(isChunk(value) ? value : '');
      if (done || this.ended) break;
      if (!isChunk(value)) throw invalidReply(`A body's pieces are strings or bytes, not ${describe(value)}`);
      if (head.length >= 0) this.count(typeof value === 'string' ? Buffer.byteLength(value) : value.length);
      // A Response hides that its body is a string, which should go out with its length.
      if (!this.begun && head.length < 0 && !this.reply.trailers && this.body instanceof ReadableStream) {
        const second = await Promise.race([(ahead = Reader.pull(reader, next)), nextTurn()]);
        if (second?.done && !this.begun && !this.mayBeShort) return this.finish(() => exchange.send(head, type, value));
      }
      this.begin();
      if (!exchange.write(value)) await new Promise<void>((resolve) => (this.resume = resolve));
      else if (count % PIECES_PER_TURN === 0) await nextTurn();
    }
    if (this.ended) return;
    if (this.mayBeShort) {
      this.begin();
      return this.stop(true);
    }
    if (this.sentBytes < head.length) throw invalidReply('The body is shorter than its Content-Length');
    const trailers = this.reply.trailers ? await this.reply.trailers() : '';
    if (this.ended) return;
    if (trailers) this.begin();
    this.finish(() => (this.begun ? exchange.end(false, trailers) : exchange.send(head, type, '')));
  }

  /** A source that has heard the signal may have ended for that reason, and nothing but a length can tell. */
  private get mayBeShort(): boolean {
    return this.exchange.abortion.heard && !this.endless && this.sentBytes !== this.reply.head.length;
  }

  private count(sizeBytes: number): void {
    this.sentBytes += sizeBytes;
    if (this.sentBytes > this.reply.head.length) throw invalidReply('The body is longer than its Content-Length');
  }

  private begin(): void {
    if (this.begun) return;
    this.begun = true;
    this.exchange.begin(this.reply.head, this.reply.type, this.reply.head.length, this);
  }

  private finish(last: () => void): void {
    this.ended = true;
    clearTimeout(this.timer);
    last();
    this.reader.close();
  }

  /** Ends the reply before its source has ended. */
  private stop(failed = false): void {
    if (this.ended) return;
    this.finish(() => this.exchange.end(failed));
    this.resume?.();
    // The reply is over, so a failure here has nobody to go to.
    new Promise((resolve) => resolve(this.source.cancel())).catch(() => {});
  }
}
