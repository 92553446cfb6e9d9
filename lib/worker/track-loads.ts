// Adds the modules that a thread loads to the list. Node also loads this file on its thread for hooks.
import type { LoadHook, ResolveHook, ResolveHookContext } from 'node:module';
import { fileURLToPath } from 'node:url';
import { addHooks, loaders } from '../loaders.js';
import { noteLoading, noteMissing } from './watch-list.js';

let list = '';

export function initialize(path: string): void {
  list = path;
}

export const load: LoadHook = (url, context, next) => {
  if (url.startsWith('file:')) noteLoading(list, fileURLToPath(url));
  return next(url, context);
};

function failed(error: unknown, specifier: string, { parentURL }: ResolveHookContext): never {
  if (parentURL?.startsWith('file:')) noteMissing(list, specifier, fileURLToPath(parentURL));
  throw error;
}

export const resolve: ResolveHook = (specifier, context, next) => {
  try {
    const found = next(specifier, context);
    return found instanceof Promise ? found.catch((error) => failed(error, specifier, context)) : found;
  } catch (error) {
    return failed(error, specifier, context);
  }
};

/** Before any other hooks are registered, so that these see what those end up reading. */
export function trackLoads(path: string): void {
  if (list) return;
  initialize(path);
  // Node's hooks leave out what `require.extensions` loads.
  const [loadFile, resolveFilename] = [loaders.prototype.load, loaders._resolveFilename];
  loaders.prototype.load = function (file): void {
    noteLoading(list, file);
    loadFile.call(this, file);
  };
  loaders._resolveFilename = function (request, parent, ...rest): string {
    try {
      return resolveFilename.call(this, request, parent, ...rest);
    } catch (error) {
      if (parent?.filename) noteMissing(list, request, parent.filename);
      throw error;
    }
  };
  addHooks({ load, resolve }, __filename, path);
}
