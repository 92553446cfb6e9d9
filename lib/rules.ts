// The vocabulary of the options table, and its defaults, which plain `run` reads without loading the table.
import { existsSync } from 'node:fs';
import { codedError } from './errors.js';
import { looksLikeKey, withoutUrlCredentials } from './secrets.js';
import type { Limits } from './types/options.js';
import { describe, isIntegerIn, isObject, kindOf, unknownKey } from './values.js';

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;
/** Node's timers fire at once for anything longer. */
export const MAX_MS = 2 ** 31 - 1;

export const DEFAULT_LIMITS: Required<Limits> = {
  headerBytes: 32 * KiB,
  bodyBytes: 32 * MiB,
  frameBytes: 16 * MiB,
  connections: 100_000,
  memoryBytes: 256 * MiB,
  queue: 1024,
  inFlight: 32_768,
  hops: 64,
  subscriberBytes: 8 * MiB,
};

/** That of `idleMs` depends on the app. */
export const DEFAULT_TIMEOUTS = {
  headMs: 30_000,
  bodyMs: 30_000,
  writeMs: 60_000,
  handlerMs: 0,
  handshakeMs: 10_000,
  stallMs: 100,
  graceMs: 10_000,
};

/** Throws unless `value`, which is not undefined, will do for the option `name`. */
export type Rule = (value: unknown, name: string) => void;

export function invalidOption(message: string): Error {
  return codedError('ERR_INVALID_OPTION', withoutUrlCredentials(message));
}

export function rule(expected: string, test: (value: unknown) => boolean): Rule {
  return (value, name) => {
    if (!test(value)) throw invalidOption(`The option ${name} must be ${expected}, not ${describe(value)}`);
  };
}

/** Unlike the other rules, it does not show the value. */
export function secret(expected: string, test: (value: unknown) => boolean): Rule {
  return (value, name) => {
    if (!test(value)) throw invalidOption(`The option ${name} must be ${expected}`);
  };
}

export const flag = rule('true or false', (value) => typeof value === 'boolean');
export const duration = integer(0, MAX_MS);

/** An option such as keyFile is easily given the key itself, which the error for a missing file would then quote. */
export const text: Rule = (value, name) => {
  if (typeof value !== 'string' || !/^[^\0]+$/.test(value)) {
    const given = value && typeof value === 'object' ? kindOf(value) : describe(value);
    throw invalidOption(`The option ${name} must be a string that is not empty, not ${given}`);
  }
  if (name.endsWith('File') && looksLikeKey(value) && !existsSync(value)) {
    throw invalidOption(`The option ${name} cannot be read: it must be a path to a file, not what the file holds`);
  }
};

export function integer(min: number, max: number): Rule {
  return rule(`a whole number from ${min} to ${max}`, (value) => isIntegerIn(value, min, max));
}

export function oneOf(choices: readonly string[]): Rule {
  return rule(`one of ${choices.join(', ')}`, (value) => choices.includes(value as string));
}

/** An empty name stands for the options as a whole. */
export function group<Options>(rules: Record<keyof Required<Options>, Rule>): Rule {
  return (value, name) => {
    if (!isObject(value)) throw invalidOption(`The ${name ? `option ${name}` : 'options'} must be an object`);
    const prefix = name && `${name}.`;
    const unknown = unknownKey(value, Object.keys(rules), prefix);
    if (unknown) throw invalidOption(`There is no option ${unknown}`);
    for (const [key, check] of Object.entries<Rule>(rules))
      if (value[key] !== undefined) check(value[key], prefix + key);
  };
}
