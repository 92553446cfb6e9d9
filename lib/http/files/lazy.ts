import { isDirRoute } from '../file-target.js';
import type { App } from '../../types/app.js';
import { isObject } from '../../values.js';
import type * as Loaded from './server.js';

/** This module is loaded before the app is. */
const startedAsRoot = process.geteuid?.() === 0;

/** The table of MIME types takes time and memory, so only workers that serve files load it: at once, if a route does. */
export function lazyFileServer({ routes = {} }: App, base: string): () => Loaded.FileServer {
  let server: Loaded.FileServer | undefined;
  const get = (): Loaded.FileServer =>
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- see above
    (server ??= new (require('./server.js') as typeof Loaded).FileServer(base, startedAsRoot));
  if (Object.values(routes).some((route) => isDirRoute(route) || (isObject(route) && 'file' in route))) get();
  return get;
}
