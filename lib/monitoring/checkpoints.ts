// V8 lets the inspector in when a function is entered. Many of node:fs's synchronous functions return straight from
// their native call, and the handler may return too before another is entered. By then its line has left the stack.
// So in a watched worker, each of them calls an empty function on its way out, as do the functions of native addons.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import type { Frame } from './frames.js';

type Callable = (...args: unknown[]) => unknown;

const OWN_ADDON = /pentaloop[^/]*\.node$/;

function checkpoint(): void {
  // Once this is hot V8 inlines it, and no function is entered. A loop's turn still lets the inspector in.
  for (let turn = 0; turn < 2; turn++);
}

function withCheckpoint(name: string, original: Callable): Callable {
  const wrapper = function (this: unknown, ...args: unknown[]): unknown {
    const result = original.apply(this, args);
    checkpoint();
    return result;
  };
  // Defined and not assigned, since an addon may have made `name` or `length` enumerable.
  const members = Object.getOwnPropertyDescriptors({ ...original });
  return Object.defineProperties(wrapper, { ...members, name: { value: name }, length: { value: original.length } });
}

/** `seen` keeps a class that is exported twice from getting two. */
function addToAddon(owner: unknown, seen: Set<unknown>): void {
  if (Object(owner) !== owner || seen.has(owner)) return;
  seen.add(owner);
  for (const [name, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
    if (typeof value !== 'function' || name === 'constructor') continue;
    // Native code keeps its classes, so a constructor has to stay itself.
    if (/^[A-Z]/.test(name) || Reflect.ownKeys(value.prototype ?? {}).length > 1) addToAddon(value.prototype, seen);
    else if (writable) Reflect.set(owner as object, name, withCheckpoint(name, value as Callable));
  }
}

export function addCheckpoints(): void {
  const functions = fs as unknown as Record<string, Callable>;
  for (const name of Object.keys(fs).filter((key) => key.endsWith('Sync'))) {
    // lchmodSync exists only on macOS.
    if (typeof functions[name] === 'function') functions[name] = withCheckpoint(name, functions[name]);
  }
  syncBuiltinESMExports();
  const { dlopen } = process;
  process.dlopen = (module, file, ...flags) => {
    dlopen.call(process, module, file, ...flags);
    if (!OWN_ADDON.test(file)) addToAddon((module as { exports: unknown }).exports, new Set());
  };
}

/** The stack as it would be without the wrappers. One whose function has just returned stands in for that. */
export function withoutCheckpoints(frames: Frame[]): Frame[] {
  const others = frames.filter(({ file }) => file !== __filename);
  const atCheckpoint = frames.at(0)?.file === __filename && frames[0].name === checkpoint.name;
  return atCheckpoint ? [{ ...frames[1], file: frames[1].name in fs ? 'node:fs' : '', line: 0 }, ...others] : others;
}
