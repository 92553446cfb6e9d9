// Finds what a worker has loaded, without a hook in Node's loader of ES modules: on Node 20 one costs a thread, which
// also runs the program's preloads again.
import { dirname, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isModuleNamespaceObject } from 'node:util/types';
import { newSession } from '../monitoring/evaluate.js';
import type { ModuleList } from '../runtime/messages.js';
import { loaders, requestKey } from '../loaders.js';

const OWN_FILES = dirname(__dirname) + sep;

export function esModules(): string[] {
  if (!process.features.inspector) return [];
  const paths: string[] = [];
  const session = newSession();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { url, isModule } }) => {
    if (isModule && url.startsWith('file:')) paths.push(fileURLToPath(url));
  });
  // It announces every script before it returns.
  session.post('Debugger.enable');
  session.disconnect();
  return paths;
}

function namesIn(exports: unknown): string[] {
  const hasNames = Object(exports) === exports && !Array.isArray(exports) && !ArrayBuffer.isView(exports);
  return hasNames ? Object.keys(exports as object) : [];
}

/** Before the app loads. The function that it returns lists what has loaded so far, by default for the last time. */
export function listModules(): (isLast?: boolean) => ModuleList {
  const resolve = loaders._resolveFilename;
  let required: ModuleList['required'] | undefined = new Map();
  loaders._resolveFilename = function (request, parent, ...rest): string {
    const path = resolve.call(this, request, parent, ...rest);
    if (parent?.filename) required?.set(requestKey(request, parent.filename), path);
    return path;
  };
  return (isLast = true) => {
    const list: ModuleList = { exports: new Map(), required: required ?? new Map() };
    if (isLast) required = undefined;
    for (const [path, { exports } = { exports: undefined }] of Object.entries(require.cache)) {
      if (path.startsWith(OWN_FILES) || path.endsWith('.node') || isModuleNamespaceObject(exports)) continue;
      list.exports.set(path, namesIn(exports));
    }
    // A required ES module may choose its `module.exports`, and so look like CommonJS. TypeScript may be loaded as both.
    for (const path of esModules())
      if (/\.m?js$/.test(path) || !list.exports.has(path)) list.exports.set(path, undefined);
    return list;
  };
}
