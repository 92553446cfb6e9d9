import type { LoadHook, ResolveHook } from 'node:module';

/** The parts of node:module that its types leave out. CommonJS has no hooks on Node 20. */
export interface Loaders {
  prototype: { loaded: boolean; load(path: string): void; _compile(code: string, path: string, format?: string): void };
  _nodeModulePaths(folder: string): string[];
  _resolveFilename(request: string, parent: { filename?: string | null } | undefined, ...rest: unknown[]): string;
  registerHooks?(hooks: { load?: LoadHook; resolve?: ResolveHook }): void;
}

export const requestKey = (request: string, importer: string): string => `${request}\0${importer}`;
