// For checking what users hand in, and naming it in errors.
import { inspect, types } from 'node:util';
import { withoutSecrets } from './secrets.js';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isChunk(value: unknown): value is string | Uint8Array {
  return typeof value === 'string' || value instanceof Uint8Array;
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === 'object' && value !== null && typeof (value as PromiseLike<unknown>).then === 'function';
}

const TYPESCRIPT = ['.ts', '.mts', '.cts', '.tsx'];

/** A stall's sample asks too, so this is no regular expression: see monitoring/regexps.ts. */
export const isTypeScript = (file: string): boolean => TYPESCRIPT.some((ending) => file.endsWith(ending));

export function isIntegerIn(value: unknown, min: number, max: number): value is number {
  return Number.isInteger(value) && (value as number) >= min && (value as number) <= max;
}

const BRIEFLY = { depth: 0, maxStringLength: 60, breakLength: Infinity, compact: true };
const MOST_ITEMS = 4;

function firstOf<Item>(items: Item[], show: (item: Item) => string): string {
  return [...items.slice(0, MOST_ITEMS).map(show), ...(items.length > MOST_ITEMS ? ['…'] : [])].join(', ');
}

/** What kind of thing a value is, with nothing of what it holds. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return 'a list';
  if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value)) return 'bytes';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

/** A short, single-line picture of a value. It leaves out bytes and an object's values, as they may be secret. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return inspect(withoutSecrets(value), BRIEFLY);
  if (typeof value !== 'object' || value === null) return inspect(value, BRIEFLY);
  if (Array.isArray(value)) {
    const items = firstOf(value, (item) => (Array.isArray(item) ? '[ … ]' : describe(item)));
    return items ? `[ ${items} ]` : '[]';
  }
  if (kindOf(value) === 'bytes') return 'bytes';
  const kind = Object.getPrototypeOf(value)?.constructor?.name as string | undefined;
  const keys = firstOf(Object.keys(value), withoutSecrets);
  return `${kind && kind !== 'Object' ? `${kind} ` : ''}${keys ? `{ ${keys} }` : '{}'}`;
}

/** Names a key of `object` that is not `known`, and those that are. */
export function unknownKey(object: object, known: readonly string[], prefix = ''): string | undefined {
  const key = Object.keys(object).find((name) => !known.includes(name));
  return key === undefined ? undefined : `${JSON.stringify(prefix + withoutSecrets(key))} (known: ${known.join(', ')})`;
}

/** Its members that are not undefined, so that they can be spread over defaults. */
export const given = <Values extends object>(values: Values | undefined): Partial<Values> =>
  Object.fromEntries(Object.entries(values ?? {}).filter(([, value]) => value !== undefined)) as Partial<Values>;
