import { Flag, Kind } from '../../bridge/layout.js';
import { type Chunk, MAX_PIECE } from '../../bridge/outbound.js';
import { codedError } from '../../errors.js';
import { checkMessage, checkTopic } from '../topics/checks.js';
import type { Hub } from '../topics/hub.js';
import { Credit } from '../../runtime/credit.js';
import type { Link } from '../../runtime/link.js';
import { describe, isIntegerIn } from '../../values.js';
import type { Deflate } from './deflate.js';

const MAX_REASON_BYTES = 123;
/** What a frame counts for beside its payload, so that empty messages use up credit too. */
const HEAD_BYTES = 2;

/** What a worker's senders share. */
export interface Outlet {
  link: Link;
  hub: Hub;
  /** The app reads `bufferedBytes`, so it is worth keeping up to date. */
  watched: boolean;
}

function checkClose(code: unknown, reason: unknown): void {
  if (!isIntegerIn(code, 1000, 1003) && !isIntegerIn(code, 1007, 1014) && !isIntegerIn(code, 3000, 4999)) {
    const allowed = '1000 to 1003, 1007 to 1014 or 3000 to 4999';
    throw codedError('ERR_INVALID_CLOSE', `A close code is ${allowed}, not ${describe(code)}`);
  }
  if (typeof reason !== 'string' || Buffer.byteLength(reason) > MAX_REASON_BYTES) {
    const message = `A close reason is a string of at most ${MAX_REASON_BYTES} bytes, not ${describe(reason)}`;
    throw codedError('ERR_INVALID_CLOSE', message);
  }
}

/**
 * A WebSocket's sending side. Unlike an Outflow it keeps nothing back: the loop adds published messages to the same
 * output, and can keep the order only if it has all of them.
 */
export class Sender extends Credit {
  /** The app wants no more messages, not even those that have arrived. */
  closedByApp = false;
  /** A send has returned false, and `drain` has not followed. */
  owesDrain = false;

  constructor(
    private readonly outlet: Outlet,
    readonly slot: number,
    readonly generation: number,
    private readonly events: { onRoom(): void; onRefused(): void },
    readonly deflate: Deflate | undefined,
  ) {
    super(outlet.link);
  }

  get bufferedBytes(): number {
    this.outlet.watched = true;
    this.ask();
    return this.unconfirmedBytes;
  }

  send(message: Chunk): boolean {
    checkMessage(message);
    if (this.closed) {
      this.events.onRefused();
      return false;
    }
    const deflated = this.deflate?.deflate(message);
    const flags = (typeof message === 'string' ? Flag.Text : 0) | (deflated ? Flag.Deflated : 0);
    const data = deflated ?? message;
    const text = typeof data === 'string';
    this.unconfirmedBytes += HEAD_BYTES + (text ? Buffer.byteLength(data) : data.length);
    const rest = data.length > MAX_PIECE ? this.sendParts(text ? Buffer.from(data) : data) : data;
    this.link.out.frame(this, flags, 0, this.outlet.hub.published, rest);
    this.ask();
    this.owesDrain ||= this.full;
    return !this.full;
  }

  close(code: number, reason: string): void {
    checkClose(code, reason);
    if (!this.closed) this.link.out.frame(this, Flag.Last, code, this.outlet.hub.published, reason);
    this.closed = this.closedByApp = true;
  }

  setSubscribed(topic: string, on: boolean): void {
    const checked = checkTopic(topic);
    if (!this.closed) this.link.out.subscribe(this, on, this.outlet.hub.end(), checked);
  }

  protected onConfirmed(closed: boolean): void {
    this.closed ||= closed;
    if (closed) this.unconfirmedBytes = 0;
    this.ask();
    if (!this.owesDrain || this.closed || this.full) return;
    this.owesDrain = false;
    this.events.onRoom();
  }

  /** Has the loop say when all that was sent so far has left. */
  private ask(): void {
    if (this.asks(this.outlet.watched)) this.link.out.output(this, Kind.Send | Flag.WantDrain, this.token, '', '');
  }

  /** Returns the last piece. */
  private sendParts(bytes: Uint8Array): Uint8Array {
    for (; bytes.length > MAX_PIECE; bytes = bytes.subarray(MAX_PIECE)) {
      this.link.out.part(bytes.subarray(0, MAX_PIECE));
    }
    return bytes;
  }
}
