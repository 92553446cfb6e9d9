import { isAnyArrayBuffer, isBoxedPrimitive, isDate, isRegExp } from 'node:util/types';

const isLeaf = (value: object): boolean =>
  ArrayBuffer.isView(value) || [isAnyArrayBuffer, isDate, isRegExp, isBoxedPrimitive].some((is) => is(value));

/**
 * A copy of `value` that can go to another process. Dates, bytes, maps and sets stay what they are. Anything else becomes
 * what JSON would make of it, and `onLoss` hears what it was.
 */
export function portable(value: unknown, onLoss?: (what: string) => void, seen = new Map<object, unknown>()): unknown {
  if (typeof value === 'function' || typeof value === 'symbol') return void onLoss?.(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null || isLeaf(value)) return value;
  if (seen.has(value)) return seen.get(value);
  const inner = (each: unknown): unknown => portable(each, onLoss, seen);
  const begin = <Copy>(copy: Copy): Copy => (seen.set(value, copy), copy);
  const { toJSON, constructor } = value as { toJSON?: unknown; constructor: unknown };
  if (typeof constructor === 'function' && !['Object', 'Array', 'Map', 'Set'].includes(constructor.name)) {
    onLoss?.(`an instance of ${constructor.name}`);
  }
  const json: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  if (json !== value) return inner(json);
  if (value instanceof Map) return [...value].reduce((map, [k, v]) => map.set(inner(k), inner(v)), begin(new Map()));
  if (value instanceof Set) return [...value].reduce((set: Set<unknown>, v) => set.add(inner(v)), begin(new Set()));
  if (Array.isArray(value)) return Object.assign(begin([]), value.map(inner));
  const copy = begin({});
  for (const [key, each] of Object.entries(value)) {
    // Assigning would take a client's key `__proto__` for the prototype.
    Object.defineProperty(copy, key, { value: inner(each), enumerable: true, writable: true, configurable: true });
  }
  return copy;
}
