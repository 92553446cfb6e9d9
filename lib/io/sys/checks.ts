// The same codes and classes as native/binding/sys_arguments.cc throws.
import { inspect } from 'node:util';

export function wrongType(name: string, expected: string): TypeError {
  return Object.assign(new TypeError(`${name} must be ${expected}`), { code: 'ERR_INVALID_ARG_TYPE' });
}

export function checkInteger(value: unknown, name: string, least: number, most: number): number {
  if (typeof value !== 'number') throw wrongType(name, 'a number');
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const message = `${name} must be an integer from ${least} to ${most}, not ${inspect(value)}`;
  throw Object.assign(new RangeError(message), { code: 'ERR_OUT_OF_RANGE' });
}

export function checkObject<Options>(options: Options): Options {
  if (typeof options !== 'object' || options === null) throw wrongType('options', 'an object');
  return options;
}
