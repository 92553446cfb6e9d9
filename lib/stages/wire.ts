// A payload in records: the request's packed head as Latin-1, then the data. Field c describes the two.
import type { Inbound } from '../bridge/inbound.js';
import { Kind } from '../bridge/layout.js';
import { MAX_PIECE, type Outbound } from '../bridge/outbound.js';
import { type Payload, PayloadType } from './payload.js';

const HEAD_BITS = 19;
const TYPE_BITS = 3;
/** What the remaining bits can count. */
export const MAX_HOPS = 1000;

interface Parcel extends Payload {
  packedHead: string;
  hops: number;
}

export interface Address {
  readonly slot: number;
  readonly generation: number;
}

export function sendParcel(out: Outbound, kind: number, to: Address, a: number, b: number, parcel: Parcel): void {
  let { packedHead, data } = parcel;
  const c = packedHead.length | (parcel.type << HEAD_BITS) | (parcel.hops << (HEAD_BITS + TYPE_BITS));
  if (packedHead.length > MAX_PIECE || data.length > MAX_PIECE) {
    data = Buffer.concat([Buffer.from(packedHead, 'latin1'), typeof data === 'string' ? Buffer.from(data) : data]);
    packedHead = '';
    for (; data.length > MAX_PIECE; data = data.subarray(MAX_PIECE)) {
      out.send(Kind.Part, 0, 0, 0, 0, 0, 0, '', data.subarray(0, MAX_PIECE));
    }
  }
  out.send(kind, to.slot, to.generation, a, b, c, 0, packedHead, data);
}

export class ParcelReader {
  private parts: Buffer[] = [];

  onPart(record: Inbound): void {
    this.parts.push(record.copy(0));
  }

  /** Releases the record. */
  read(record: Inbound): Parcel {
    const headBytes = record.c & ((1 << HEAD_BITS) - 1);
    const type = (record.c >> HEAD_BITS) & ((1 << TYPE_BITS) - 1);
    const hops = record.c >>> (HEAD_BITS + TYPE_BITS);
    const isBytes = type === PayloadType.Bytes;
    if (this.parts.length === 0) {
      const data = isBytes ? record.copy(headBytes) : record.utf8(headBytes);
      const packedHead = record.latin1(headBytes);
      record.release();
      return { type, data, packedHead, hops };
    }
    const all = Buffer.concat([...this.parts, record.copy(0)]);
    this.parts = [];
    record.release();
    const data = isBytes ? all.subarray(headBytes) : all.toString('utf8', headBytes);
    return { type, data, packedHead: all.toString('latin1', 0, headBytes), hops };
  }
}
