import Module from 'node:module';
import { pathToFileURL } from 'node:url';
import { withTypeScript } from '../worker/typescript.js';

export function runTypeScript(script: string): void {
  // Node knows an ES module only by .mjs, or by its package.
  const load = async (): Promise<unknown> =>
    script.endsWith('.mts') ? import(pathToFileURL(script).href) : Module.runMain();
  withTypeScript(script, load).catch((error: unknown) =>
    // Outside the promise, so that it is an uncaught exception.
    process.nextTick(() => {
      throw error;
    }),
  );
}
