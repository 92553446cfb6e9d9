import { codedError } from '../errors.js';

/** Returns the default export of the module at a file URL. */
export async function loadApp(url: string): Promise<unknown> {
  if (/\.[cm]?tsx?$/.test(new URL(url).pathname)) {
    // Either kind of module may import the other.
    (await import('tsx/cjs/api')).register();
    (await import('tsx/esm/api')).register();
  }
  const loaded = (await import(url)) as { default?: { __esModule?: boolean; default?: unknown } };
  // A module that was compiled to CommonJS has its own default inside the one that Node makes.
  const app = loaded.default?.__esModule ? loaded.default.default : loaded.default;
  if (app === undefined) throw codedError('ERR_INVALID_APP', `${url} has no default export`);
  return app;
}
