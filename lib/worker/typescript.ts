// Lets a thread load a program that is written in TypeScript.
import path from 'node:path';
import { isTypeScript } from '../values.js';
import type { TsConfigResult } from 'get-tsconfig' with { 'resolution-mode': 'import' };
import { putPackagesFirst } from './package-first.js';

async function findTsconfig(file: string): Promise<TsConfigResult | null> {
  const { getTsconfig, parseTsconfig } = await import('get-tsconfig');
  const named = process.env.TSX_TSCONFIG_PATH;
  if (named) return { path: path.resolve(named), config: parseTsconfig(named) };
  try {
    return getTsconfig(path.dirname(file)) ?? getTsconfig();
  } catch {
    // An install without devDependencies often lacks the file that it extends. tsx goes on without it too.
    return null;
  }
}

/** Either kind of module may import the other. */
async function registerTsx(tsconfig: string | undefined): Promise<void> {
  const [cjs, esm] = await Promise.all([import('tsx/cjs/api'), import('tsx/esm/api')]);
  // The CommonJS side has no option for it. The app's own children should not inherit the variable.
  const lends = tsconfig !== undefined && !process.env.TSX_TSCONFIG_PATH;
  if (lends) process.env.TSX_TSCONFIG_PATH = tsconfig;
  cjs.register();
  if (lends) delete process.env.TSX_TSCONFIG_PATH;
  esm.register({ tsconfig });
}

async function prepare(file: string): Promise<void> {
  const tsconfig = await findTsconfig(file);
  const compilerOptions = tsconfig?.config.compilerOptions ?? {};
  const register = (): Promise<void> => registerTsx(tsconfig?.path);
  // Standard decorators have no such metadata, under tsc either.
  if (tsconfig && compilerOptions.emitDecoratorMetadata && compilerOptions.experimentalDecorators) {
    const { registerOverTsx } = await import('./decorator-metadata.js');
    await registerOverTsx({ entry: file, tsconfig: tsconfig.path, compilerOptions }, register);
  } else await register();
  if (compilerOptions.baseUrl !== undefined || compilerOptions.paths?.['*']) putPackagesFirst();
}

/** A thread has one program, and may get ready for it ahead. */
let prepared: Promise<void> | undefined;

/**
 * Returns what `load` does, which loads the program at the path `file`. If that is TypeScript, it is compiled by the
 * tsconfig nearest to it.
 */
export async function withTypeScript<Loaded>(file: string, load: () => Promise<Loaded>): Promise<Loaded> {
  if (isTypeScript(file)) await (prepared ??= prepare(file));
  return load();
}
