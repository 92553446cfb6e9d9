// V8 lets the inspector in when a function is entered. Many of node:fs's synchronous functions return straight from
// their native call, and the handler may return too before another is entered. By then its line has left the stack.
// So in a watched worker, each of them calls an empty function on its way out.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import type { Frame } from './frames.js';

function checkpoint(): void {
  // Once this is hot V8 inlines it, and no function is entered. A loop's turn still lets the inspector in.
  for (let turn = 0; turn < 2; turn++);
}

export function addCheckpoints(): void {
  const functions = fs as unknown as Record<string, (...args: unknown[]) => unknown>;
  for (const name of Object.keys(fs).filter((key) => key.endsWith('Sync'))) {
    const original = functions[name];
    // lchmodSync exists only on macOS.
    if (typeof original !== 'function') continue;
    const wrapper = function (this: unknown, ...args: unknown[]): unknown {
      const result = original.apply(this, args);
      checkpoint();
      return result;
    };
    Object.defineProperties(wrapper, { name: { value: name }, length: { value: original.length } });
    functions[name] = Object.assign(wrapper, original);
  }
  syncBuiltinESMExports();
}

/** The stack as it would be without the wrappers. One whose function has just returned stands in for that. */
export function withoutCheckpoints(frames: Frame[]): Frame[] {
  const others = frames.filter(({ file }) => file !== __filename);
  const atCheckpoint = frames.at(0)?.file === __filename && frames[0].name === checkpoint.name;
  return atCheckpoint ? [{ ...frames[1], file: 'node:fs', line: 0 }, ...others] : others;
}
