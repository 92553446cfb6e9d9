// Tells whether a variable has changed, without keeping its value.
import { isDate, isMap, isSet } from 'node:util/types';
import { isInspectable } from './mentions.js';

const MOST_VALUES = 256;
const MOST_CHARS = 64;

export function isPlain(value: unknown): value is object {
  const prototype: unknown = isInspectable(value) && Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** The size of plain data or a collection, and what it holds. */
function contentOf(value: object): [size: number, items: Iterable<unknown>] | undefined {
  if (Array.isArray(value)) return [value.length, value];
  if (isMap(value) || isSet(value)) return [value.size, value.values()];
  if (isDate(value)) return [value.getTime(), []];
  if (!isPlain(value)) return undefined;
  const keys = Object.keys(value);
  return [keys.length, keys.slice(0, MOST_VALUES).map((key) => Object.getOwnPropertyDescriptor(value, key)?.value)];
}

/**
 * Of large data, it covers the sizes and the first values. A function or an instance of a class reads as nothing, since
 * each copy is meant to have its own connections and clients, whenever it opens them.
 */
export function fingerprintOf(root: unknown): string {
  const values = [root];
  const parts = [];
  for (const value of values) {
    const [size, items = []] = (isInspectable(value) && contentOf(value)) || [];
    if (typeof value === 'string') parts.push(`${value.length}:${value.slice(-MOST_CHARS)}`);
    else parts.push(size ?? (Object(value) === value ? '' : String((value as number | null) ?? '')));
    for (const item of items) {
      if (values.length >= MOST_VALUES) break;
      values.push(item);
    }
  }
  return parts.join();
}
