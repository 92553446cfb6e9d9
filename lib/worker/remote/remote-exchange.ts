import { Kind } from '../../bridge/layout.js';
import type { Chunk } from '../../bridge/outbound.js';
import { ByteQueue } from '../../byte-queue.js';
import { Exchange, type ReplySource } from '../../http/exchange.js';
import type { ReplyHead } from '../../http/reply-head.js';
import type { Link } from '../../runtime/link.js';
import { Note } from '../../stages/origin.js';
import { PayloadType } from '../../stages/payload.js';
import type { Stages, Task } from '../../stages/stages.js';
import { sendParcel } from '../../stages/wire.js';
import { packReplyHead } from './reply-head.js';

/** One piece is on its way at a time, and this much more may wait for it. */
const PIECE_BYTES = 256 * 1024;

/**
 * A request that a front has forwarded to this node. To the loop it is a call of the relay's. A whole reply is that
 * call's result. Any other leaves in pieces, each a call that the front answers once its client has room.
 */
export class RemoteExchange extends Exchange {
  readonly origin: string;
  private readonly unsent = new ByteQueue();
  /** Until it has left with the first piece. */
  private packedHead = '';
  private writer: ReplySource | undefined;
  private phase: 'open' | 'replying' | 'ending' | 'done' = 'open';
  private ending: string = Note.End;
  private sending = false;

  constructor(
    link: Link,
    private readonly stages: Stages,
    { slot, generation, origin }: Task,
  ) {
    super(link, slot, generation);
    this.origin = origin;
  }

  override get done(): boolean {
    return this.phase === 'done';
  }

  override get open(): boolean {
    return this.phase === 'open';
  }

  override get takesFiles(): boolean {
    return false;
  }

  override hold(): void {
    if (!this.done) super.hold();
  }

  override send(head: ReplyHead, type: number, body: Chunk): void {
    if (body.length <= PIECE_BYTES) return this.conclude(Note.Reply + packReplyHead(head, type, -1), body);
    const bytes = typeof body === 'string' ? Buffer.from(body) : body;
    this.begin(head, type, bytes.length);
    this.write(bytes);
    this.end();
  }

  override begin(head: ReplyHead, type: number, length: number, writer?: ReplySource): void {
    this.hold();
    this.phase = 'replying';
    this.writer = writer;
    this.packedHead = packReplyHead(head, type, length);
    if (this.gone) return this.lose();
    if (this.link.stopping) this.onStop(this.link.stopping.closing);
    void this.pump();
  }

  override write(chunk: Chunk): boolean {
    if (this.phase !== 'replying') return true;
    this.unsent.adopt(Buffer.from(chunk));
    void this.pump();
    return this.unsent.size < PIECE_BYTES;
  }

  override end(failed = false, trailers = ''): void {
    if (this.phase !== 'replying') return;
    this.phase = 'ending';
    this.ending = failed ? Note.Cut : Note.End + trailers;
    void this.pump();
  }

  override handOver(forward: () => void): void {
    this.phase = 'done';
    this.link.forget(this);
    forward();
  }

  override onAbort(certain: boolean): void {
    super.onAbort(certain);
    if (certain && this.phase !== 'open') this.lose();
  }

  override onStop(closing: boolean): void {
    this.writer?.onStop(closing);
  }

  private async pump(): Promise<void> {
    if (this.sending) return;
    this.sending = true;
    try {
      // What is written in this turn goes along with the head.
      await Promise.resolve();
      while (!this.done && (this.packedHead !== '' || this.unsent.size > 0)) {
        const { packedHead, unsent } = this;
        const wasFull = unsent.size >= PIECE_BYTES;
        this.packedHead = '';
        const sent = this.stages.sendPiece(this, packedHead, unsent.take(Math.min(unsent.size, PIECE_BYTES)));
        if (wasFull && unsent.size < PIECE_BYTES) this.writer?.onRoom();
        await sent;
      }
      if (this.phase === 'ending') this.conclude(this.ending, '');
    } catch {
      this.onAbort(true);
    }
    this.sending = false;
  }

  private lose(): void {
    if (this.done) return;
    this.conclude(Note.Cut, '');
    this.writer?.onGone();
  }

  private conclude(note: string, data: Chunk): void {
    this.phase = 'done';
    this.link.forget(this);
    sendParcel(this.link.out, Kind.Result, this, 0, 0, { type: PayloadType.Bytes, data, packedHead: note, hops: 0 });
  }
}
