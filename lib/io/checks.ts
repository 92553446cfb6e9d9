import { types } from 'node:util';
import type { Endpoint } from '../bridge/host.js';
import type { Bytes } from '../bridge/io.js';
import { invalidOption, MAX_MS } from '../rules.js';
import type { Address } from '../types/io.js';
import { describe, isIntegerIn } from '../values.js';

export const MAX_BYTES = 2 ** 30;
export const ADDRESS_KEYS = ['host', 'port', 'path'] as const;
export const WAIT_KEYS = ['timeoutMs', 'signal'] as const;

export function invalid(name: string, expected: string, value: unknown): Error {
  return invalidOption(`${name} must be ${expected}, not ${describe(value)}`);
}

export function checkKeys(name: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || options instanceof AbortSignal) {
    throw invalid(`the options of ${name}`, `an object such as { ${known.join(', ')} }`, options);
  }
  for (const key in options) {
    if (known.includes(key) || (options as Record<string, unknown>)[key] === undefined) continue;
    throw invalidOption(`${name} has no option "${key}"; it has ${known.join(', ')}`);
  }
}

export function checkInteger(name: string, value: unknown, min: number, max: number): number {
  if (isIntegerIn(value, min, max)) return value;
  throw invalid(name, `an integer from ${min} to ${max}`, value);
}

export function checkMs(name: string, value: unknown, max = MAX_MS): number {
  if (typeof value === 'number' && value >= 0 && value <= max) return value;
  throw invalid(name, `a number of milliseconds from 0 to ${max}`, value);
}

/** For what becomes a C string, which a NUL would cut short. */
export function checkText(name: string, value: unknown): string {
  if (typeof value === 'string' && !value.includes('\0')) return value;
  throw invalid(name, 'a string without NUL characters', value);
}

export function checkName(name: string, value: unknown): string {
  if (value === '') throw invalid(name, 'a name', value);
  return checkText(name, value);
}

export function checkBytes(name: string, value: unknown): Bytes {
  if (typeof value === 'string' || types.isUint8Array(value)) return value;
  throw invalid(name, 'a string or a Uint8Array', value);
}

/** The host may still be a name. `prefix` goes before the options' names in an error. */
export function checkAddress({ host, port, path }: Address, prefix = ''): Endpoint {
  if (path !== undefined) {
    if ((host ?? port) !== undefined) throw invalid(`${prefix}path`, 'left out beside a host or a port', path);
    return { path: checkName(`${prefix}path`, path) };
  }
  // A URL's hostname has brackets around an IPv6 address.
  const bare = checkName(`${prefix}host`, host ?? 'localhost').replace(/^\[(.+)\]$/, '$1');
  return { host: bare, port: checkInteger(`${prefix}port`, port, 1, 65535) };
}
