// Under a `baseUrl`, tsx takes `import 'pentaloop'` for pentaloop.json, and `import 'config'` for config.json. tsc
// does so only if the extension is written. These hooks go round tsx's own, and give such a name back to its package.
import type { ResolveFnOutput, ResolveHook, ResolveHookContext } from 'node:module';

type Next = (specifier: string, context: ResolveHookContext) => ResolveFnOutput;

export function isMistakenForJson(specifier: string, found: string): boolean {
  return /\.json(\?|$)/.test(found) && !/^[./#]|:|\.json(\?|$)/.test(specifier);
}

/** An importer that finds the same packages. tsx applies no tsconfig to those in node_modules. */
export function withoutAliases(importer: string): string {
  return importer.replace(/[^/]*$/, 'node_modules/importer.js');
}

export function resolveSync(specifier: string, context: ResolveHookContext, next: Next): ResolveFnOutput {
  const { parentURL } = context;
  const found = next(specifier, context);
  if (!parentURL || !isMistakenForJson(specifier, found.url)) return found;
  try {
    return next(specifier, { ...context, parentURL: withoutAliases(parentURL) });
  } catch {
    return found;
  }
}

/** The same, for versions of Node whose hooks run on a thread of their own. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  const { parentURL } = context;
  const found = await next(specifier, context);
  if (!parentURL || !isMistakenForJson(specifier, found.url)) return found;
  try {
    return await next(specifier, { ...context, parentURL: withoutAliases(parentURL) });
  } catch {
    return found;
  }
};
