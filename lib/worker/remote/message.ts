// What fronts and nodes put in NATS messages.
import type { Chunk } from '../../bridge/outbound.js';
import { PayloadType } from '../../stages/payload.js';

/** Raise it with any change to these messages, to notes, or to how a request's head is packed. A new kind is none. */
export const VERSION = 2;
/** "PL". It and the version begin a message in every version. */
const MAGIC = 0x4c50;
export const ADDRESS_CHARS = 16;
export const MAX_JOB_ID = 0x3fffffff;

const At = { version: 2, kind: 3, id: 4, number: 8, hops: 12, type: 14, leaving: 15, note: 16, head: 20, from: 24 };
export const HEADER_BYTES = At.from + ADDRESS_CHARS;
const ADDRESS = /^[\da-f]+$/;

/** `id` is that of a job, given by the side that has sent it. */
export const Says = {
  /** Offers a job to a node. `note` is the stage, and `number` how many ms the job may wait there. */
  Call: 1,
  Forward: 2,
  /** A job for the front, on behalf of its job `number`: a call of the stage in `note`, or a piece of the reply. */
  CallBack: 3,
  Piece: 4,
  /** The job has started. One that ends soon enough goes without this. `number` is 1 if no other waits there. */
  Taken: 5,
  /** The job has not started, and never will. */
  Refused: 6,
  /** The job's payload or error, or with a `note`, its reply or the stage that it goes on to. `number`: as in Taken. */
  Result: 7,
  /** `number` is the Fault that has ended the job. */
  Failed: 8,
  /** `number` is 1 if the job is no longer wanted, and 0 if only its signal is to abort. */
  Cancel: 9,
  /** The heartbeat, and its answer. The data lists jobs, in 32 bits each. */
  Holding: 10,
  Wanted: 11,
  /** Some of a message that is too large for the broker. `type` is its kind, and `number` its size. */
  Part: 12,
  /** Asks for the Part at the offset `number`. */
  Pull: 13,
  /** A node that stops is at the Step `number`. `id` is past MAX_JOB_ID. */
  Leaving: 14,
  /** The front's answer. `number` is 1 if the node is not to close yet, as jobs wait for it. */
  Heeded: 15,
  /** A front asks who runs its stage. `note` is the id of its app, and `id` is past MAX_JOB_ID. */
  RollCall: 16,
  /** A node's answer, with the id of its own app. */
  Present: 17,
} as const;

export const Step = {
  /** It is to get only the jobs that have been waiting, and only if no other node is left. */
  Drains: 0,
  /** It is to get no more offers at all. */
  Closes: 1,
} as const;

export const isOffer = (kind: number): boolean => kind === Says.Call || kind === Says.Forward;
export const isJob = (kind: number): boolean => kind <= Says.Piece;

export interface Message {
  kind: number;
  id: number;
  number: number;
  hops: number;
  /** The PayloadType of `data`. */
  type: number;
  /** Latin-1, like `head`. */
  note: string;
  head: string;
  data: Chunk;
}

export interface Received extends Message {
  from: string;
  /** The sender is about to stop. */
  leaving: boolean;
  data: Buffer;
}

export function notice(kind: number, id: number, number = 0, data: Chunk = '', type = 0): Message {
  return { kind, id, number, hops: 0, type, note: '', head: '', data };
}

export function pack(
  { kind, id, number, hops, type, note, head, data }: Message,
  from: string,
  leaving: boolean,
): Buffer {
  const dataAt = HEADER_BYTES + note.length + head.length;
  const bytes = Buffer.allocUnsafe(dataAt + Buffer.byteLength(data));
  bytes.writeUInt16LE(MAGIC, 0);
  bytes[At.version] = VERSION;
  bytes[At.kind] = kind;
  bytes.writeUInt32LE(id, At.id);
  bytes.writeUInt32LE(number, At.number);
  bytes.writeUInt16LE(hops, At.hops);
  bytes[At.type] = type;
  bytes[At.leaving] = Number(leaving);
  bytes.writeUInt32LE(note.length, At.note);
  bytes.writeUInt32LE(head.length, At.head);
  bytes.write(from + note + head, At.from, 'latin1');
  if (typeof data === 'string') bytes.write(data, dataAt);
  else bytes.set(data, dataAt);
  return bytes;
}

/** Undefined for what is not ours at all. */
export function versionOf(bytes: Buffer): number | undefined {
  return bytes.length > At.version && bytes.readUInt16LE(0) === MAGIC ? bytes[At.version] : undefined;
}

/** Undefined if it is malformed, or of another version. The data is not copied. */
export function unpack(bytes: Buffer): Received | undefined {
  if (bytes.length < HEADER_BYTES || versionOf(bytes) !== VERSION) return undefined;
  const noteEnd = ADDRESS_CHARS + bytes.readUInt32LE(At.note);
  const dataAt = At.from + noteEnd + bytes.readUInt32LE(At.head);
  const kind = bytes[At.kind];
  const type = bytes[At.type];
  if (dataAt > bytes.length || kind < Says.Call || kind > Says.Present) return undefined;
  if (kind < Says.Part && type > PayloadType.Error) return undefined;
  const text = bytes.toString('latin1', At.from, dataAt);
  const from = text.slice(0, ADDRESS_CHARS);
  // It becomes part of a subject.
  if (!ADDRESS.test(from)) return undefined;
  return {
    kind,
    id: bytes.readUInt32LE(At.id),
    number: bytes.readUInt32LE(At.number),
    hops: bytes.readUInt16LE(At.hops),
    type,
    note: text.slice(ADDRESS_CHARS, noteEnd),
    head: text.slice(noteEnd),
    data: bytes.subarray(dataAt),
    from,
    leaving: bytes[At.leaving] === 1,
  };
}

export function packIds(ids: number[]): Buffer {
  const bytes = Buffer.allocUnsafe(4 * ids.length);
  ids.forEach((id, index) => bytes.writeUInt32LE(id, 4 * index));
  return bytes;
}

export function unpackIds(bytes: Buffer): number[] {
  return Array.from({ length: bytes.length >> 2 }, (_, index) => bytes.readUInt32LE(4 * index));
}
