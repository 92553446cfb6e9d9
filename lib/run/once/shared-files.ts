// A file that the first copy has opened for writing. Another copy opens it too, but without emptying or locking it, and
// only what its requests write gets there.
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { devNull } from 'node:os';
import { report } from '../../report.js';
import { type Callable, intercept } from './calls.js';
import { type FileCall, inside, modeOf } from './file-calls.js';

const { O_APPEND, O_RDWR, O_WRONLY } = fs.constants;
const WRITES = ['write', 'writev', 'writeFile', 'appendFile'];

/** By descriptor. */
const shared = new Map<unknown, string>();
const reported = new Set<string>();
let isOutsideRequest: () => boolean;
let nowhere: number | undefined;
let nowhereHandle: Promise<FileHandle> | undefined;

function isDropped(fd: unknown): boolean {
  const path = shared.get(fd);
  if (path === undefined) return false;
  if (isOutsideRequest()) return true;
  if (!reported.has(path)) report("several copies write to %s, and may overwrite each other. Open it with 'a'", path);
  reported.add(path);
  return false;
}

function guardHandle(handle: FileHandle): void {
  const { fd } = handle;
  for (const name of WRITES) {
    intercept(handle, name, async (call, args) => {
      if (!isDropped(fd)) return call(...args);
      const other = await (nowhereHandle ??= inside(() => fs.promises.open(devNull, 'w')));
      return Reflect.apply(Reflect.get(other, name) as Callable, other, args);
    });
  }
  intercept(handle, 'truncate', (call, args) => (isDropped(fd) ? Promise.resolve() : call(...args)));
  intercept(handle, 'close', (call) => (shared.delete(handle.fd), call()));
}

export function openAsItIs(call: FileCall): unknown {
  const path = fs.existsSync(call.path) ? call.path : devNull;
  const onOpen = (error: unknown, opened: unknown): void => {
    if (error) return;
    shared.set(typeof opened === 'number' ? opened : (opened as FileHandle).fd, call.path);
    if (typeof opened !== 'number') guardHandle(opened as FileHandle);
  };
  return call.proceed(onOpen, [path, modeOf(call).reads ? O_RDWR : O_WRONLY | O_APPEND]);
}

export function guardWrites(test: () => boolean): void {
  isOutsideRequest = test;
  for (const suffix of ['', 'Sync']) {
    for (const name of WRITES) {
      intercept(fs, name + suffix, (call, args) =>
        isDropped(args[0])
          ? call((nowhere ??= inside(() => fs.openSync(devNull, 'w'))), ...args.slice(1))
          : call(...args),
      );
    }
    intercept(fs, `ftruncate${suffix}`, (call, args) => {
      if (!isDropped(args[0])) return call(...args);
      if (!suffix) process.nextTick(args.at(-1) as Callable, null);
    });
    intercept(fs, `close${suffix}`, (call, args) => (shared.delete(args[0]), call(...args)));
  }
  for (const name of ['writeFile', 'appendFile']) {
    intercept(fs.promises, name, (call, args) =>
      isDropped((args[0] as FileHandle | undefined)?.fd) ? Promise.resolve() : call(...args),
    );
  }
}
