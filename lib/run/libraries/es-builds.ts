// Tells when a library's build for `import` has run, before the module that imports it does. Node also loads this file on
// its thread for hooks.
import fs from 'node:fs';
import type { ResolveFnOutput, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';
import { addHooks, loaders } from '../../loaders.js';
import { isTypeScript } from '../../values.js';
import { LIBRARIES, libraryAt } from './known.js';

const LISTENER = 'pentaloop.onLibrary';

function isEsBuild(url: string): boolean {
  const found = url.startsWith('file:') ? libraryAt(url) : undefined;
  return found !== undefined && found.file === found.library.esFile;
}

/** The program's own threads may use the same hooks, and have no listener. */
const telling = (quoted: string): string =>
  `\nimport * as $library from ${quoted}; globalThis.process[Symbol.for('${LISTENER}')]?.(${quoted}, $library);`;

export const resolve: ResolveHook = (specifier, context, next) => {
  const redirect = (found: ResolveFnOutput): ResolveFnOutput => {
    if (!isEsBuild(found.url) || context.parentURL?.startsWith('data:')) return found;
    const quoted = JSON.stringify(found.url);
    const source = `export * from ${quoted}; export { default } from ${quoted};${telling(quoted)}`;
    return { url: `data:text/javascript,${encodeURIComponent(source)}`, format: 'module' };
  };
  const found = next(specifier, context);
  return found instanceof Promise ? found.then(redirect) : redirect(found);
};

/** Node 20 reads an ES module with this function, unless a thread for hooks does. */
function appendOnRead(): void {
  const readFile = fs.promises.readFile as (...args: unknown[]) => Promise<Buffer>;
  fs.promises.readFile = function (this: unknown, ...args: unknown[]): Promise<unknown> {
    const [url] = args;
    const read = readFile.apply(this, args);
    if (args.length > 1 || !(url instanceof URL) || !isEsBuild(url.href)) return read;
    return read.then((source) => Buffer.concat([source, Buffer.from(telling(JSON.stringify(url.href)))]));
  } as typeof fs.promises.readFile;
}

function isInstalled(name: string, script: string): boolean {
  const folders = [script, process.cwd()].flatMap((path) => loaders._nodeModulePaths(path));
  return folders.some((folder) => fs.existsSync(`${folder}/${name}`));
}

export function watchEsBuilds(script: string, onLoaded: (path: string, exports: unknown) => void): void {
  const listener = (url: string, exports: unknown): void => onLoaded(fileURLToPath(url), exports);
  // Not on `globalThis`, where a test runner would take it for a leak.
  Object.defineProperty(process, Symbol.for(LISTENER), { value: listener });
  // A hook slows every import, so only a program that may need it gets one.
  const mayNeed = LIBRARIES.some(({ name, esFile }) => esFile && isInstalled(name, script));
  // On Node 20 it also costs a thread, which runs the program's preloads again. These programs have that thread anyway.
  const flags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  const hasThread = isTypeScript(script) || /--(import|(experimental-)?loader)\b/.test(flags);
  if (mayNeed && (loaders.registerHooks || hasThread)) addHooks({ resolve }, __filename);
  else if (!loaders.registerHooks) appendOnRead();
}
