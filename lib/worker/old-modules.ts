// Loads modules as they were when the release started, and not as they are on disk. Node also loads this file on its
// thread for hooks.
import fs from 'node:fs';
import Module, { type LoadHook, type ResolveHook } from 'node:module';
import { dirname, resolve as resolvePath } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { OldModules } from '../runtime/messages.js';
import { addHooks, loaders, requestKey } from '../loaders.js';
import { ABSENT, candidatesFor, stampOf } from './watch-list.js';
import { OldConfigs } from './old-configs.js';
import { withoutAliases } from './package-first.js';

const IS_PATH = /^(\.{0,2}\/|file:)/;

let files: OldModules['files'];
let configs: OldConfigs;

export function initialize(given: Omit<OldModules, 'required'>): void {
  files = given.files;
  configs = new OldConfigs(given.configs);
  configs.serveToCompilers();
}

const fileAt = (url: string): ReturnType<typeof files.get> =>
  url.startsWith('file:') ? files.get(fileURLToPath(url)) : undefined;

/** Node would read a CommonJS module from the disk to learn what it exports. */
function asEsModule(url: string, names: string[]): string {
  const named = names.filter((name) => name !== 'default' && name.isWellFormed()).map((name) => JSON.stringify(name));
  return [
    "import { createRequire } from 'node:module';",
    `const all = createRequire(import.meta.url)(${JSON.stringify(fileURLToPath(url))});`,
    'export default all;',
    ...named.map((name, index) => `const _${index} = all[${name}]; export { _${index} as ${name} };`),
  ].join('\n');
}

/** TypeScript's compiler looks on the disk for the file that a path without its extension means. */
function goneFile(path: string): string | undefined {
  const candidates = candidatesFor(path);
  return candidates.some((each) => !files.has(each) && stampOf(each) !== ABSENT)
    ? undefined
    : candidates.find((each) => files.has(each));
}

const resolveName: ResolveHook = (name, context, next) => {
  const { parentURL = '', conditions = [] } = context;
  if (name.includes(':') || !parentURL.startsWith('file:')) return next(name, context);
  if (Module.isBuiltin(name)) return next(`node:${name}`, context);
  const path = configs.candidatesFor(name, fileURLToPath(parentURL), [...conditions]).find((each) => files.has(each));
  if (path) return { url: pathToFileURL(path).href, shortCircuit: true };
  // Node would read the importer's package.json, to see if the name is its own.
  const avoidsConfig = !name.startsWith('#') && configs.isBrokenAbove(fileURLToPath(parentURL));
  return next(name, avoidsConfig ? { ...context, parentURL: withoutAliases(parentURL) } : context);
};

export const resolve: ResolveHook = (specifier, context, next) => {
  if (!IS_PATH.test(specifier)) return resolveName(specifier, context, next);
  const url = new URL(specifier, context.parentURL ?? 'file:').href;
  if (fileAt(url)) return { url, shortCircuit: true };
  const gone = url.startsWith('file:') && goneFile(fileURLToPath(url));
  return gone ? { url: pathToFileURL(gone).href, shortCircuit: true } : next(specifier, context);
};

export const load: LoadHook = (url, context, next) => {
  const file = fileAt(url);
  if (!file) return next(url, context);
  const { source, exports } = file;
  const given = { source, shortCircuit: true };
  if (url.endsWith('.json')) return { ...given, format: 'json' };
  if (!exports) return { ...given, format: 'module' };
  if ([...(context.conditions ?? [])].includes('require')) return { ...given, format: 'commonjs' };
  return { ...given, source: asEsModule(url, exports), format: 'module' };
};

/** Node's CommonJS loader and the compilers of TypeScript all read with fs.readFileSync. */
function serveToRequire(required: OldModules['required']): void {
  const [loadFile, resolveFilename] = [loaders.prototype.load, loaders._resolveFilename];
  loaders._resolveFilename = function (request, parent, ...rest): string {
    const importer = parent?.filename ?? '';
    const known = files.has(request) ? request : required.get(requestKey(request, importer));
    const gone = !known && IS_PATH.test(request) ? goneFile(resolvePath(dirname(importer), request)) : undefined;
    return known ?? gone ?? resolveFilename.call(this, request, parent, ...rest);
  };
  let loading: string | undefined;
  loaders.prototype.load = function (path): void {
    loading = path;
    if (!path.endsWith('.js') || !files.get(path)?.exports || !configs.hasNewFormat(path))
      return loadFile.call(this, path);
    // Node would ask the package.json on disk whether this is CommonJS.
    const paths = loaders._nodeModulePaths(dirname(path));
    Object.assign(this, { filename: path, paths })._compile(fs.readFileSync(path, 'utf8'), path, 'commonjs');
    this.loaded = true;
  };
  const { readFileSync } = fs;
  fs.readFileSync = function (this: unknown, ...args: Parameters<typeof readFileSync>) {
    // On Node 20, what a required ES module imports passes by the hooks, and is read by its URL.
    const imported = args[0] instanceof URL && args.length === 1 ? fileAt(args[0].href) : undefined;
    if (imported) return Buffer.from(imported.source);
    const file = args[0] === loading ? files.get(loading) : undefined;
    if (!file) return readFileSync.apply(this, args);
    loading = undefined;
    return file.source;
  } as typeof readFileSync;
}

/** Before any other hooks are registered, so that those compile the old text. */
export function useOldModules(old: OldModules): void {
  initialize(old);
  serveToRequire(old.required);
  addHooks({ load, resolve }, __filename, { files: old.files, configs: old.configs });
}
