// Under a `baseUrl`, tsx takes `import 'pentaloop'` for pentaloop.json, and `import 'config'` for config.json. tsc
// does so only if the extension is written. These hooks go round tsx's own, and give such a name back to its package.
import type { ResolveFnOutput, ResolveHook } from 'node:module';
import { addHooks, loaders } from '../loaders.js';

function isMistakenForJson(specifier: string, found: string): boolean {
  return /\.json(\?|$)/.test(found) && !/^[./#]|:|\.json(\?|$)/.test(specifier);
}

/** An importer that finds the same packages. tsx applies no tsconfig to those in node_modules. */
export function withoutAliases(importer: string): string {
  return importer.replace(/[^/]*$/, 'node_modules/importer.js');
}

/** `next` gives a promise on versions of Node whose hooks run on a thread of their own. */
export const resolve: ResolveHook = (specifier, context, next) => {
  const { parentURL } = context;
  const correct = (found: ResolveFnOutput): ReturnType<ResolveHook> => {
    if (!parentURL || !isMistakenForJson(specifier, found.url)) return found;
    try {
      const ofPackage = next(specifier, { ...context, parentURL: withoutAliases(parentURL) });
      return ofPackage instanceof Promise ? ofPackage.catch(() => found) : ofPackage;
    } catch {
      return found;
    }
  };
  const found = next(specifier, context);
  return found instanceof Promise ? found.then(correct) : correct(found);
};

export function putPackagesFirst(): void {
  const resolveFilename = loaders._resolveFilename;
  loaders._resolveFilename = (request, parent, ...rest) => {
    const found = resolveFilename(request, parent, ...rest);
    if (!parent?.filename || !isMistakenForJson(request, found)) return found;
    try {
      return resolveFilename(request, { ...parent, filename: withoutAliases(parent.filename) }, ...rest);
    } catch {
      return found;
    }
  };
  addHooks({ resolve }, __filename);
}
