import Module, { type LoadHook, type ResolveHook } from 'node:module';
import { pathToFileURL } from 'node:url';

/** The parts of node:module that its types leave out. CommonJS has no hooks on Node 20. */
export interface Loaders {
  prototype: {
    loaded: boolean;
    load(path: string): void;
    _compile(code: string, path: string, format?: string): unknown;
  };
  _extensions: Record<string, (module: Loaders['prototype'], path: string) => unknown>;
  _nodeModulePaths(folder: string): string[];
  _resolveFilename(request: string, parent: { filename?: string | null } | undefined, ...rest: unknown[]): string;
  registerHooks?(hooks: { load?: LoadHook; resolve?: ResolveHook }): void;
}

export const loaders = Module as unknown as Loaders;

export const requestKey = (request: string, importer: string): string => `${request}\0${importer}`;

/** A Node that runs hooks only on a thread of their own loads them there from `file`, and gives `data` to that. */
export function addHooks(hooks: { load?: LoadHook; resolve?: ResolveHook }, file: string, data?: unknown): void {
  if (loaders.registerHooks) loaders.registerHooks(hooks);
  else Module.register(pathToFileURL(file), { data });
}
