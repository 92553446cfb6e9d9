import { Flag, Kind } from './layout.js';
import { type Chunk, LARGE_BYTES, MAX_PIECE, Outbound } from './outbound.js';

/** A job, or for some kinds a connection. */
export interface Address {
  readonly slot: number;
  readonly generation: number;
}

/** A reply that the loop is to find and send: see native/http/files/file_request.h. */
export interface NamedFile {
  /** The absolute path of the file, or of its `folder`. */
  root: string;
  /** The request's `path` names the file from `restAt` on, where it has a slash. `index` is UTF-8, read as Latin-1. */
  folder: { path: string; restAt: number; query: string; index: string; dotfiles: boolean } | undefined;
  /** Empty if the reply's headers have one. */
  type: string;
  /** The request's header lines about conditions and ranges. */
  conditions: string;
  isGet: boolean;
  /** Undefined unless the file may be compressed. */
  acceptEncoding: string | undefined;
}

const NO_FOLDER = { path: '', restAt: 0, query: '', index: '', dotfiles: false };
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

  /** Its texts fit a record, as all that comes from the request has fitted a head. */
  file({ slot, generation }: Address, flags: number, status: number, headers: string, file: NamedFile): void {
    const { root, type, conditions, isGet, acceptEncoding } = file;
    const { path, restAt, query, index, dotfiles } = file.folder ?? NO_FOLDER;
    const kind = Kind.File | flags | (isGet ? Flag.Get : 0);
    const first = status | (Number(dotfiles) << 16) | (Number(acceptEncoding !== undefined) << 24);
    const texts = `${headers}${type}\0${conditions}\0${acceptEncoding ?? ''}\0${path}\0${query}\0${index}\0`;
    this.send(kind, slot, generation, first, headers.length, restAt, 0, texts, root);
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
