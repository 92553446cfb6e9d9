// Tells apps on one broker apart where no prefix does. A path differs between machines, and a file's or a package's
// name is often the same in unrelated apps. So an app is known by its code.
//
// The files are found by reading, not by running: what a run loads depends on the machine and on the requests. A text
// that only looks like an import adds a file too many, which can keep a front from a node but never joins two apps.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isTypeScript } from '../../values.js';
import type * as Tsconfig from 'get-tsconfig' with { 'resolution-mode': 'import' };

const IMPORT = /\b(?:from|import|require)\s*\(?\s*(['"`])([^'"`\n]+)\1/g;
const COMPUTED_IMPORT = /\b(?:import|require)\(\s*(?![\s)]|(['"`])[^'"`$]*\1\s*[,)])/;
const CODE = /\.[cm]?[jt]sx?$/;
const ENDINGS = ['', '.ts', '.tsx', '.js', '.jsx', '.json'];
/** The app's folder may be a home directory, or the root. */
const FOLDER_DEPTH = 3;

/** Much of what is tried here is no file, or no module. */
function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** By the rules of Node and of TypeScript together. */
function filesAt(path: string): string[] {
  const stems = [path, path.replace(/\.([cm]?)js(x?)$/, '.$1ts$2'), path.replace(/\.js$/, '.tsx'), join(path, 'index')];
  return stems
    .flatMap((stem) => ENDINGS.map((ending) => stem + ending))
    .filter((file) => attempt(() => statSync(file).isFile()));
}

function codeIn(folder: string, depth: number): string[] {
  const names = depth === 0 ? [] : (attempt(() => readdirSync(folder)) ?? []);
  return names
    .filter((name) => name !== 'node_modules' && !name.startsWith('.'))
    .sort()
    .flatMap((name) => (CODE.test(name) ? [join(folder, name)] : codeIn(join(folder, name), depth - 1)));
}

function aliasesOf(entry: string): Tsconfig.PathsMatcher | undefined {
  if (!isTypeScript(entry)) return undefined;
  const { getTsconfig, createPathsMatcher } = createRequire(__filename)('get-tsconfig') as typeof Tsconfig;
  return attempt(() => createPathsMatcher(getTsconfig(dirname(entry)) as Tsconfig.TsConfigResult)) ?? undefined;
}

function imported(specifier: string, file: string, aliases: Tsconfig.PathsMatcher | undefined): string[] {
  if (specifier.startsWith('file:')) return attempt(() => filesAt(fileURLToPath(specifier))) ?? [];
  if (specifier.startsWith('.') || isAbsolute(specifier)) return filesAt(resolve(dirname(file), specifier));
  // Its releases are told apart by the version of their messages.
  if (/^pentaloop(\/|$)/.test(specifier)) return [];
  // An installed package counts by its name alone. A `#name` or a package of a workspace leads to the app's own code.
  const found = attempt(() => createRequire(file).resolve(specifier)) ?? '';
  const paths = [...(aliases?.(specifier) ?? []), found];
  return paths.filter((path) => isAbsolute(path) && !path.split(sep).includes('node_modules')).flatMap(filesAt);
}

function packageName(folder: string): string {
  const manifest = attempt(() => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as { name?: string });
  return manifest?.name ?? (dirname(folder) === folder ? '' : packageName(dirname(folder)));
}

/** A digest of the package's name, the module at the file URL, and the app's own files that it leads to. */
export function appIdOf(url: string): string {
  const path = fileURLToPath(url);
  // If it is missing, loading it says so.
  const entry = attempt(() => realpathSync(path)) ?? path;
  const aliases = aliasesOf(entry);
  const hash = createHash('sha256').update(`${packageName(dirname(entry))}\0`);
  const files = new Set([entry]);
  for (const file of files) {
    // Git may check a file out with either line ending.
    const text = attempt(() => readFileSync(file, 'utf8').replaceAll('\r\n', '\n')) ?? '';
    hash.update(`${text}\0`);
    if (file.endsWith('.json')) continue;
    const found = [...text.matchAll(IMPORT)].flatMap(([, , specifier]) => imported(specifier, file, aliases));
    if (COMPUTED_IMPORT.test(text)) found.push(...codeIn(dirname(file), FOLDER_DEPTH));
    // An addon is built for its machine.
    for (const next of found) if (!next.endsWith('.node')) files.add(attempt(() => realpathSync(next)) ?? next);
  }
  return hash.digest('hex').slice(0, 16);
}
