// For checking what users hand in, and naming it in errors.
import { inspect } from 'node:util';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isChunk(value: unknown): value is string | Uint8Array {
  return typeof value === 'string' || value instanceof Uint8Array;
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === 'object' && value !== null && typeof (value as PromiseLike<unknown>).then === 'function';
}

export function isIntegerIn(value: unknown, min: number, max: number): value is number {
  return Number.isInteger(value) && (value as number) >= min && (value as number) <= max;
}

/** A short, single-line picture of a value. */
export function describe(value: unknown): string {
  return inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 4, breakLength: Infinity, compact: true });
}

/** Names a key of `object` that is not `known`, and those that are. */
export function unknownKey(object: object, known: readonly string[], prefix = ''): string | undefined {
  const key = Object.keys(object).find((name) => !known.includes(name));
  return key === undefined ? undefined : `${JSON.stringify(prefix + key)} (known: ${known.join(', ')})`;
}
