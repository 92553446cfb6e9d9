// What passes between stages. Every model takes it through this form, so that an app means the same under each.
import type { Chunk } from '../bridge/outbound.js';
import { codedError, packError, type PackedError, unpackError } from '../errors.js';
import { describe } from '../values.js';

export const PayloadType = { Nothing: 0, Bytes: 1, Text: 2, Json: 3, Error: 4 } as const;

export interface Payload {
  type: number;
  /** A string, unless the type is Bytes. */
  data: Chunk;
}

/** The first value in JSON data that would not come back as it went. There are no cycles. */
function findLoss(value: unknown): { value: unknown } | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : { value };
  if (typeof value !== 'object') return { value };
  const isArray = Array.isArray(value);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (!isArray && prototype !== Object.prototype && prototype !== null) return { value };
  for (const member of isArray ? (value as unknown[]) : Object.values(value)) {
    const loss = member === undefined && !isArray ? undefined : findLoss(member);
    if (loss) return loss;
  }
  return undefined;
}

function classify(value: unknown): Payload {
  if (value === undefined) return { type: PayloadType.Nothing, data: '' };
  if (value instanceof Uint8Array) return { type: PayloadType.Bytes, data: value };
  // UTF-8 has no place for half a surrogate pair, but JSON has.
  if (typeof value === 'string' && value.isWellFormed()) return { type: PayloadType.Text, data: value };
  const data = JSON.stringify(value);
  const loss = findLoss(value);
  if (loss) throw new Error(`${describe(loss.value)} is not JSON data`);
  return { type: PayloadType.Json, data };
}

/** Bytes are not copied yet. `role` says whether the value goes to the stage or comes from it. */
export function encode(value: unknown, stage: string, role: 'payload' | 'result', limitBytes: number): Payload {
  try {
    const payload = classify(value);
    if (payload.data.length * 3 <= limitBytes || Buffer.byteLength(payload.data) <= limitBytes) return payload;
    throw new Error('it is larger than limits.bodyBytes');
  } catch (cause) {
    const message = `Stage "${stage}" has a bad ${role}: ${(cause as Error).message}`;
    throw codedError('ERR_INVALID_PAYLOAD', `${message}. It must be bytes, a string or JSON data`);
  }
}

export function encodeError(error: unknown): Payload {
  return { type: PayloadType.Error, data: JSON.stringify(packError(error)) };
}

/** Gives bytes an owner of their own. */
export function detached({ type, data }: Payload): Payload {
  return { type, data: typeof data === 'string' ? data : Buffer.from(data) };
}

/** Throws the error that a payload holds. */
export function decode({ type, data }: Payload): unknown {
  if (type === PayloadType.Json) return JSON.parse(data as string);
  if (type === PayloadType.Error) throw unpackError(JSON.parse(data as string) as PackedError);
  return type === PayloadType.Nothing ? undefined : data;
}
