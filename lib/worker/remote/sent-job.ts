import { STATUS_CODES } from 'node:http';
import { BodyType, Kind } from '../../bridge/layout.js';
import type { Address } from '../../bridge/sender.js';
import { codedError, statusOf } from '../../errors.js';
import type { Compressor } from '../../http/compressor.js';
import { Exchange } from '../../http/exchange.js';
import { ReplyHead } from '../../http/reply-head.js';
import { methodOf } from '../../runtime/request/head.js';
import { Request } from '../../runtime/request/request.js';
import type { Job, Link } from '../../runtime/link.js';
import { Note } from '../../stages/origin.js';
import { decode, encodeError, type Payload, PayloadType } from '../../stages/payload.js';
import { sendParcel } from '../../stages/wire.js';
import { HEADER_BYTES, type Message, type Received, Says } from './message.js';
import { checkedTrailers, unpackReplyHead } from './reply-head.js';
import { warn } from './warn.js';

export interface SentJobEvents {
  /** Its client has gone, or if not `certain`, its signal is to abort. */
  onAbort(job: SentJob, certain: boolean): void;
}

let lastSerial = 0;

/** A job of this loop that runs elsewhere. It turns what comes back into the loop's records. */
export class SentJob implements Job {
  readonly slot: number;
  readonly generation: number;
  /** Orders jobs by age. Their ids wrap, and the clock can tie. */
  readonly serial = ++lastSerial;
  readonly createdAt = performance.now();
  /** Of its payload, while it may have to be sent again. */
  sizeBytes: number;
  /** An address. Undefined while it waits here. */
  sentTo: string | undefined;
  /** Its node was picked at random, and not for having room. */
  trying = false;
  /** The relay at `sentTo` is known to have started it. */
  taken = false;
  /** It has been in the backlog. */
  waited = false;
  aborted: 'no' | 'signal' | 'gone' = 'no';
  silentMs = 0;
  /** Set once its reply has begun. */
  private exchange: Exchange | undefined;
  /** Of a reply that has stated its length. Otherwise -1. */
  private unsentBytes = -1;
  private bodyless = false;
  private onRoom: (() => void) | undefined;

  constructor(
    private readonly link: Link,
    { slot, generation }: Address,
    readonly message: Message,
    private readonly compressor: Compressor | undefined,
    private readonly events: SentJobEvents,
  ) {
    this.slot = slot;
    this.generation = generation;
    this.sizeBytes = HEADER_BYTES + message.head.length + message.data.length;
    link.hold(this);
  }

  get replying(): boolean {
    return this.exchange !== undefined;
  }

  onAbort(certain: boolean): void {
    if (this.aborted === 'gone') return;
    this.aborted = certain ? 'gone' : 'signal';
    this.events.onAbort(this, certain);
  }

  /** `stages` has the loop's numbers, by word. Throws if the result is malformed. */
  finish(result: Received, stages: Map<string, number>): void {
    const { note, type, data, hops } = result;
    if (this.message.kind !== Says.Forward) return this.answer({ type, data });
    if (type === PayloadType.Error) decode({ type, data: data.toString() });
    const rest = note.slice(1);
    if (this.exchange) {
      const failed = note[0] !== Note.End || this.unsentBytes > 0;
      return this.exchange.end(failed, failed ? '' : checkedTrailers(rest));
    }
    if (note[0] === Note.Reply) {
      const reply = unpackReplyHead(rest);
      return this.openExchange().send(reply.head, reply.type, data);
    }
    if (note === Note.Cut) return this.sendStatus(500);
    const index = note[0] === Note.Onward ? stages.get(rest) : undefined;
    if (index === undefined)
      throw codedError('ERR_UNKNOWN_STAGE', 'A node has forwarded to a stage that this app lacks');
    this.link.forget(this);
    sendParcel(this.link.out, Kind.Forward, this, index, 0, { type, data, hops, packedHead: this.message.head });
  }

  /** Takes a piece of the reply, and calls `onRoom` when the next may come. Throws if it is malformed. */
  write({ head, data }: Received, onRoom: () => void): void {
    const exchange = this.exchange ?? this.begin(head);
    if (data.length === 0 || this.bodyless) return onRoom();
    if (this.unsentBytes >= 0) {
      if (data.length > this.unsentBytes) throw new Error('a reply is longer than its Content-Length');
      this.unsentBytes -= data.length;
    }
    if (exchange.write(data)) onRoom();
    else this.onRoom = onRoom;
  }

  /** As a full stage does: the loop answers, and counts it. */
  refuse(): void {
    if (this.exchange) return this.exchange.end(true);
    this.link.forget(this);
    this.link.out.signal(this, Kind.Refuse);
  }

  fail(error: Error): void {
    if (this.message.kind !== Says.Forward) return this.answer(encodeError(error));
    const status = statusOf(error);
    if (status >= 500) warn(`a forwarded request failed: ${error.message}`);
    if (this.exchange) this.exchange.end(true);
    else this.sendStatus(status);
  }

  private begin(packedHead: string): Exchange {
    const { head, type, length } = unpackReplyHead(packedHead);
    this.bodyless = head.status === 204 || head.status === 304 || methodOf(this.message.head) === 'HEAD';
    if (!this.bodyless) this.unsentBytes = length;
    const exchange = this.openExchange();
    exchange.watch(() => this.onAbort(exchange.gone));
    exchange.begin(head, type, length, {
      onRoom: () => {
        const { onRoom } = this;
        this.onRoom = undefined;
        onRoom?.();
      },
      onGone: () => {},
      // As for a reply from here, only an event stream that its client will ask for again is told.
      onStop: () => {
        exchange.end();
        this.onAbort(true);
      },
    });
    return exchange;
  }

  private openExchange(): Exchange {
    this.link.forget(this);
    const { link, slot, generation, compressor } = this;
    const exchange = compressor?.open(link, slot, generation) ?? new Exchange(link, slot, generation);
    const request = Request.unpack(this.message.head, exchange);
    compressor?.bind(exchange, request);
    exchange.repeatable = request.method === 'GET';
    exchange.gone = this.aborted === 'gone';
    return (this.exchange = exchange);
  }

  private sendStatus(status: number): void {
    this.openExchange().send(new ReplyHead(status), BodyType.Text, STATUS_CODES[status] ?? '');
  }

  private answer({ type, data }: Payload): void {
    this.link.forget(this);
    sendParcel(this.link.out, Kind.Result, this, 0, 0, { type, data, packedHead: '', hops: 0 });
  }
}
