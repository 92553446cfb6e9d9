// One view of the three forms that a function of node:fs has: synchronous, with a callback, and with a promise.
import fs from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isOwn } from '../../monitoring/frames.js';
import { setImmediate } from '../../timers.js';
import { type Callable, callers, intercept } from './calls.js';
import { currentCause } from './cause.js';

const { O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_WRONLY } = fs.constants;

export const REMOVALS = ['unlink', 'rm', 'rmdir'];
/** These make or replace their second path. */
const TO_SECOND = ['rename', 'copyFile', 'cp', 'link', 'symlink'];
export const CHANGES = [
  ...['writeFile', 'appendFile', 'open', 'mkdir', 'truncate', 'chmod', 'chown', 'utimes'],
  ...REMOVALS,
  ...TO_SECOND,
];

type Done = (error: unknown, value?: unknown) => void;

export interface FileCall {
  action: string;
  /** Without the callback. */
  args: unknown[];
  /** The one that it acts on, and for `rename` the one that it takes away. Both are absolute. */
  path: string;
  source: string | undefined;
  /** These two return what the caller is to get. This one makes the call, and `onDone` hears of its end first. */
  proceed(onDone?: Done, args?: unknown[]): unknown;
  /** This one does not. */
  answer(error?: Error): unknown;
}

export function pathOf(given: unknown): string | undefined {
  if (given instanceof URL) return given.protocol === 'file:' ? resolve(fileURLToPath(given)) : undefined;
  return typeof given === 'string' || Buffer.isBuffer(given) ? resolve(String(given)) : undefined;
}

/** What the flags of a call ask for. */
export function modeOf({ action, args }: FileCall): Record<'reads' | 'writes' | 'appends' | 'isExclusive', boolean> {
  const usual = { open: 'r', appendFile: 'a' }[action] ?? 'w';
  const flags = (action === 'open' ? args[1] : (args[2] as { flag?: unknown } | undefined)?.flag) ?? usual;
  const has = (letters: RegExp, bits: number): boolean =>
    typeof flags === 'number' ? (flags & bits) !== 0 : letters.test(flags as string);
  return {
    reads: has(/[r+]/, O_RDWR),
    writes: has(/[wa+]/, O_WRONLY | O_RDWR | O_CREAT),
    appends: has(/a/, O_APPEND),
    isExclusive: has(/x/, O_EXCL),
  };
}

/** Node builds some of these functions on others. */
let isInside = false;

export function inside<Result>(run: () => Result): Result {
  const was = isInside;
  isInside = true;
  try {
    return run();
  } finally {
    isInside = was;
  }
}

interface Form {
  proceed(call: Callable, args: unknown[], onDone: Done, callback: Done): unknown;
  answer(error: Error | undefined, callback: Done): unknown;
}

const SYNC: Form = {
  proceed(call, args, onDone) {
    let value: unknown;
    try {
      value = call(...args);
    } catch (error) {
      onDone(error);
      throw error;
    }
    onDone(undefined, value);
    return value;
  },
  answer(error) {
    if (error) throw error;
  },
};

const CALLBACK: Form = {
  proceed: (call, args, onDone, callback) =>
    call(...args, (...results: Parameters<Done>) => (onDone(...results), callback(...results))),
  answer: (error, callback) => void setImmediate(callback, error ?? null),
};

const PROMISE: Form = {
  proceed: (call, args, onDone) =>
    (call(...args) as Promise<unknown>).then(
      (value) => (onDone(undefined, value), value),
      (error: Error) => (onDone(error), Promise.reject(error)),
    ),
  answer: (error) => new Promise<void>((resolve, reject) => setImmediate(() => (error ? reject(error) : resolve()))),
};

/** `instead` gets the calls on a path that are made outside any request, and that it `wants`. */
export function interceptFiles(
  actions: string[],
  wants: (path: string) => boolean,
  instead: (call: FileCall) => unknown,
): void {
  for (const action of actions) {
    const forms = [
      [fs, `${action}Sync`, SYNC],
      [fs, action, CALLBACK],
      [fs.promises, action, PROMISE],
    ] as const;
    for (const [owner, name, form] of forms) {
      intercept(owner, name, (call, given) => {
        const path = !isInside && currentCause() && pathOf(given[Number(TO_SECOND.includes(action))]);
        const callback = given.at(-1) as Done;
        const isValid = path && (form !== CALLBACK || typeof callback === 'function');
        if (!isValid || !wants(path) || isOwn(callers()[0]?.file ?? '')) return call(...given);
        const args = form === CALLBACK ? given.slice(0, -1) : given;
        return instead({
          ...{ action, args, path, source: action === 'rename' ? pathOf(args[0]) : undefined },
          proceed: (onDone = () => {}, changed = args) => inside(() => form.proceed(call, changed, onDone, callback)),
          answer: (error) => form.answer(error, callback),
        });
      });
    }
  }
}
