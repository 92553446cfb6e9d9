// tsx cannot honour `emitDecoratorMetadata`, and without the metadata NestJS skips validation in silence. So these
// hooks go round tsx's own, and have the program's own TypeScript compile its files. tsx still resolves the imports.
// Node also loads this file on its thread for hooks.
import fs from 'node:fs';
import Module, { type LoadFnOutput, type LoadHook, type LoadHookContext } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { loaders } from '../loaders.js';
import { isTypeScript } from '../values.js';
import { type Compile, compilerOf, type Project, refuseDecorators } from './program-compiler.js';

type NextLoad<Result> = (url: string, context?: Partial<LoadHookContext>) => Result;

/** What an imported CommonJS file would get lacks `require.cache`, and passes by the hooks of CommonJS. */
const USUAL_REQUIRE = '"use strict";require = require("node:module").createRequire(__filename);';

let project: Project;
/** Null if the program has no compiler. Loading one is slow, so a thread does that only when it has a use for it. */
let compiler: Compile | null | undefined;

export function initialize(given: Project): void {
  project = given;
}

const compilerNow = (): Compile | null => (compiler === undefined ? (compiler = compilerOf(project)) : compiler);

/** tsx passes its own hints as a query, which for CommonJS becomes part of the path. */
const withoutQuery = (path: string): string => path.replace(/\?[^/]*$/, '');

const fileOf = (url: string): string => withoutQuery(fileURLToPath(url));

const isOwnTypeScript = (file: string): boolean => isTypeScript(file) && !file.includes('/node_modules/');

const textOf = (source: LoadFnOutput['source']): string =>
  typeof source === 'string' ? source : new TextDecoder().decode(source);

function hookRequire(): void {
  // Node gives .cts and .mts files to the handler of .js.
  for (const extension of ['.js', '.ts', '.tsx']) {
    const tsx = loaders._extensions[extension];
    loaders._extensions[extension] = (module, path) => {
      const file = withoutQuery(path);
      if (!isOwnTypeScript(file)) return tsx(module, path);
      const compile = compilerNow();
      if (compile) return module._compile(compile(fs.readFileSync(file, 'utf8'), file, 'commonjs'), file);
      const { _compile: run } = module;
      module._compile = (code, name) => {
        refuseDecorators(project, code, file);
        return run.call(module, code, name);
      };
      return tsx(module, path);
    };
  }
}

/** Whether what tsx has `loaded` is a file of the program that will run as it is, and not go on to `require`. */
function needsCompiler(url: string, loaded: LoadFnOutput): boolean {
  if (!url.startsWith('file:') || !isOwnTypeScript(fileOf(url))) return false;
  if (!loaded.source || Reflect.get(loaded, 'shouldBeReloadedByCJSLoader')) return false;
  if (compilerNow()) return true;
  refuseDecorators(project, textOf(loaded.source), fileOf(url));
  return false;
}

/** tsx passes on what is asked for in a namespace other than its own. */
function loadOriginal<Result>(url: string, next: NextLoad<Result>): Result {
  return next(`${pathToFileURL(fileOf(url)).href}?tsx-namespace=original`, { format: 'module' });
}

function recompile(url: string, { format }: LoadFnOutput, original: LoadFnOutput): LoadFnOutput {
  const kind = format === 'module' ? 'module' : 'commonjs';
  const code = (compiler as Compile)(textOf(original.source), fileOf(url), kind);
  if (kind === 'module') return { format: kind, source: code };
  // Under its plain URL, it is the same module that `require` gives.
  return { format: kind, source: USUAL_REQUIRE + code, responseURL: pathToFileURL(fileOf(url)).href } as LoadFnOutput;
}

/** `next` gives a promise on versions of Node on which tsx's hooks run on a thread of their own. */
export const load: LoadHook = (url, context, next) => {
  const then = (result: ReturnType<LoadHook>, go: (loaded: LoadFnOutput) => typeof result): typeof result =>
    result instanceof Promise ? result.then(go) : go(result);
  return then(next(url, context), (loaded) =>
    needsCompiler(url, loaded) ? then(loadOriginal(url, next), (original) => recompile(url, loaded, original)) : loaded,
  );
};

/** Hooks come before others only if they are of the same kind, so this watches which kind `registerTsx` takes. */
export async function registerOverTsx(given: Project, registerTsx: () => Promise<void>): Promise<void> {
  initialize(given);
  const { registerHooks } = loaders;
  let isSync = false;
  if (registerHooks) loaders.registerHooks = (hooks) => ((isSync = true), registerHooks(hooks));
  await registerTsx();
  if (registerHooks) loaders.registerHooks = registerHooks;
  hookRequire();
  if (isSync) registerHooks?.({ load });
  else Module.register(pathToFileURL(__filename), { data: given });
}
