// A payload in records: the request's packed head as Latin-1, then the data. The field `parcel` describes the two.
import type { Inbound } from '../bridge/inbound.js';
import { MAX_PIECE } from '../bridge/outbound.js';
import type { Address, Sender } from '../bridge/sender.js';
import { type Payload, PayloadType } from './payload.js';

const HEAD_BITS = 19;
export const MAX_HEAD_BYTES = 2 ** HEAD_BITS - 1;
const TYPE_BITS = 3;
/** What the remaining bits can count. */
export const MAX_HOPS = 1000;

export interface Parcel extends Payload {
  packedHead: string;
  hops: number;
}

export function sendParcel(out: Sender, kind: number, to: Address, stage: number, token: number, parcel: Parcel): void {
  let { packedHead, data } = parcel;
  const summary = packedHead.length | (parcel.type << HEAD_BITS) | (parcel.hops << (HEAD_BITS + TYPE_BITS));
  if (packedHead.length > MAX_PIECE || data.length > MAX_PIECE) {
    data = Buffer.concat([Buffer.from(packedHead, 'latin1'), typeof data === 'string' ? Buffer.from(data) : data]);
    packedHead = '';
    for (; data.length > MAX_PIECE; data = data.subarray(MAX_PIECE)) {
      out.part(data.subarray(0, MAX_PIECE));
    }
  }
  out.call(to, kind, token, stage, summary, packedHead, data);
}

export class ParcelReader {
  private parts: Buffer[] = [];

  onPart(record: Inbound): void {
    this.parts.push(record.copy(0));
  }

  /** Releases the record. With `raw`, text stays bytes. */
  read(record: Inbound, raw = false): Parcel {
    const headBytes = record.parcel & ((1 << HEAD_BITS) - 1);
    const type = (record.parcel >> HEAD_BITS) & ((1 << TYPE_BITS) - 1);
    const hops = record.parcel >>> (HEAD_BITS + TYPE_BITS);
    const isBytes = raw || type === PayloadType.Bytes;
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
