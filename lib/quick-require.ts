// A program waits for some sixty of this package's modules before it answers, and Node spends longer on finding each than
// on compiling it. Their paths are exact, so they need no search. They also stay clear of the program's require hooks.
import fs from 'node:fs';
import Module from 'node:module';
import { dirname } from 'node:path';
import type { Loaders } from './loaders.js';

const { readFileSync } = fs;

/** path.join() would get hot, and optimising it takes V8 longer than all the calls. */
function pathFrom(folder: string, id: string): string {
  return id.startsWith('../') ? pathFrom(dirname(folder), id.slice(3)) : `${folder}/${id.replace('./', '')}`;
}

function requireOwn(this: Module, id: string): unknown {
  if (!id.startsWith('.')) return Module.prototype.require.call(this, id);
  const filename = pathFrom(this.path, id);
  const known = require.cache[filename];
  if (known) return known.exports;
  const loaded = Object.assign(new Module(filename, this), { filename, paths: this.paths, require: requireOwn });
  require.cache[filename] = loaded;
  try {
    (loaded as unknown as Loaders['prototype'])._compile(readFileSync(filename, 'utf8'), filename);
    loaded.loaded = true;
  } finally {
    if (!loaded.loaded) Reflect.deleteProperty(require.cache, filename);
  }
  return loaded.exports;
}

/** For what `entry` requires from now on, and all that those modules require. So call it before the other imports. */
export function requireQuickly(entry: Module): void {
  entry.require = requireOwn;
}
