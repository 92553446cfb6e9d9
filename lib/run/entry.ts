// Finds a program's script, and runs it as `node` would.
import { existsSync, readFileSync } from 'node:fs';
import Module from 'node:module';
import { delimiter, dirname, join, resolve } from 'node:path';
import { invalidOption } from '../rules.js';
import { isTypeScript } from '../values.js';
import type { Program } from './options.js';

/** Node's flags may name a loader of TypeScript, as those do that tsx gives its child. */
const OTHER_LOADER = /\b(tsx|ts-node|swc-node|(strip|transform)-types)\b/;

function resolves(path: string): boolean {
  try {
    return Boolean(require.resolve(path));
  } catch (error) {
    // Of any other fault, such as a broken package.json, Node will tell.
    return (error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND';
  }
}

function* binFolders(): Generator<string> {
  for (let folder = process.cwd(), last = ''; folder !== last; last = folder, folder = dirname(folder)) {
    yield join(folder, 'node_modules', '.bin');
  }
  yield* (process.env.PATH ?? '').split(delimiter).filter(Boolean);
}

/** pnpm makes a package's command a shell script, which names the real one. */
function throughShim(path: string): string {
  if (!dirname(path).endsWith('.bin')) return path;
  const text = readFileSync(path, 'latin1');
  const target = text.startsWith('#!/bin/sh') ? /^ *exec node +"\$basedir\/([^"]+)"/m.exec(text)?.[1] : undefined;
  return target ? join(dirname(path), target) : path;
}

/** A file or a folder, as for `node`. Failing that, a package's command, such as `next`. */
export function resolveEntry(script: string): string {
  const path = resolve(script);
  if (resolves(path)) return existsSync(path) ? throughShim(path) : path;
  for (const folder of script.includes('/') ? [] : binFolders()) {
    if (existsSync(join(folder, script))) return throughShim(resolve(folder, script));
  }
  throw invalidOption(
    `There is no script or command ${JSON.stringify(script)}. Check its path from the working directory, or install its package`,
  );
}

export function runEntry({ script, args }: Program): void {
  process.argv = [process.execPath, script, ...args];
  // Until the script is loaded, and for good if it is an ES module.
  (process as { mainModule?: unknown }).mainModule = undefined;
  if (!isTypeScript(script) || OTHER_LOADER.test(process.execArgv.join(' '))) return Module.runMain();
  void import('./typescript.js').then(({ runTypeScript }) => runTypeScript(script));
}
