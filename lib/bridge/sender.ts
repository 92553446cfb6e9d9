import { Flag, Kind } from './layout.js';
import { type Chunk, LARGE_BYTES, MAX_PIECE, Outbound } from './outbound.js';

/** A job, or for some kinds a connection. */
export interface Address {
  readonly slot: number;
  readonly generation: number;
}

const NOBODY: Address = { slot: 0, generation: 0 };
const WORD = 2 ** 32;
/** So that a client that takes all does not keep the thread. */
const MAX_OFFER_BYTES = 1024 * 1024;

/** Writes each kind of record from its named fields: those of native/memory/queue/record.h, in their order. */
export class Sender extends Outbound {
  /** The most bytes that `output` takes at once, without a prefix. */
  pieceBytes(kind: number): number {
    return this.crossesThreads || kind !== Kind.Write ? MAX_PIECE : 4 * MAX_PIECE;
  }

  /** A record that has only its kind and flags. */
  signal(to: Address, type: number): void {
    this.send(type, to.slot, to.generation);
  }

  /** `length` is -1 if it is that of `body`, or not known. */
  reply(
    job: Address,
    flags: number,
    status: number,
    bodyType: number,
    length: number,
    headers: string,
    body: Chunk,
  ): void {
    const lends = this.lends(body);
    const type = Kind.Reply | flags | (length < 0 ? 0 : Flag.Sized) | (lends ? Flag.Lent : 0);
    const first = status | (bodyType << 16);
    const high = length < WORD ? 0 : Math.floor(length / WORD);
    this.send(type, job.slot, job.generation, first, headers.length, length | 0, high, headers, lends ? '' : body);
    if (lends) this.port.flush(body);
  }

  /** Interim, Write, Trailers or Send. */
  output(to: Address, type: number, token: number, prefix: string, body: Chunk): void {
    const lends = this.lends(body) && (type & 0xff) === Kind.Write && prefix === '';
    this.send(lends ? type | Flag.Lent : type, to.slot, to.generation, token, 0, 0, 0, prefix, lends ? '' : body);
    if (lends) this.port.flush(body);
  }

  /** Sends what the socket takes at once of a reply's body, which is then never copied. Returns how much that was. */
  offer(job: Address, body: Uint8Array): number {
    if (this.crossesThreads) return 0;
    this.signal(job, Kind.Offer | Flag.Lent);
    return this.port.flush(body.subarray(0, MAX_OFFER_BYTES)) ?? 0;
  }

  /** File, Keep or Forget. */
  file(type: number, file: number, token = 0, job = NOBODY, offset = 0, size: Chunk = ''): void {
    this.send(type, job.slot, job.generation, token, file, offset | 0, Math.floor(offset / WORD), '', size);
  }

  switchProtocols(job: Address, flags: number, ticket: number, headers: string): void {
    this.send(Kind.Switch | flags, job.slot, job.generation, ticket, 0, 0, 0, headers);
  }

  /** Forward, Call or Result. */
  call(job: Address, kind: number, token: number, stage: number, parcel: number, prefix: string, data: Chunk): void {
    this.send(kind, job.slot, job.generation, token, stage, parcel, 0, prefix, data);
  }

  cancel(token: number, how: number): void {
    this.send(Kind.Cancel, 0, 0, token, how);
  }

  part(bytes: Uint8Array): void {
    this.send(Kind.Part, 0, 0, 0, 0, 0, 0, '', bytes);
  }

  pause(connection: Address, on: boolean): void {
    this.send(Kind.Pause, connection.slot, connection.generation, Number(on));
  }

  frame({ slot, generation }: Address, flags: number, closeCode: number, position: number, data: Chunk): void {
    this.send(Kind.Frame | flags, slot, generation, 0, closeCode, position | 0, (position / WORD) | 0, '', data);
  }

  subscribe({ slot, generation }: Address, on: boolean, position: number, topic: Chunk): void {
    this.send(Kind.Subscribe, slot, generation, 0, Number(on), position | 0, (position / WORD) | 0, '', topic);
  }

  private lends(body: Chunk): body is Uint8Array {
    return typeof body !== 'string' && body.length >= LARGE_BYTES && !this.crossesThreads;
  }
}
