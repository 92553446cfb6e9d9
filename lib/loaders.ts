import type { LoadHook, ResolveHook } from 'node:module';

/** The parts of node:module that its types leave out. CommonJS has no hooks on Node 20. */
export interface Loaders {
  prototype: { load(path: string): void };
  _resolveFilename(request: string, parent: { filename?: string | null } | undefined, ...rest: unknown[]): string;
  registerHooks?(hooks: { load?: LoadHook; resolve?: ResolveHook }): void;
}

export const requestKey = (request: string, importer: string): string => `${request}\0${importer}`;
