// The options `static` and `cache`, as a loop takes them. `serve` and `run` both start from here.
import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type * as MimeTypes from 'mime-types';
import type { Responders } from '../bridge/engine.js';
import { routes } from '../bridge/routes.js';
import { isCompressible } from '../http/content-coding.js';
import { invalidOption } from '../rules.js';
import type { Model, ServeOptions } from '../types/options.js';
import type { Plan } from './models/plan.js';
import { ReleaseLink } from './release-link.js';

type Options = Pick<ServeOptions, 'static' | 'cache'>;
type Files = NonNullable<Responders['files']>;

const DEFAULT_CACHE_BYTES = 64 * 1024 * 1024;

export const hasResponders = (options: Options): boolean =>
  Boolean(options.cache) || Object.keys(options.static ?? {}).length > 0;

function folderOf([path, dir]: [string, string]): Files['folders'][number] {
  // Not its real path, as a deployment may move a link: also the one that leads to the working directory.
  const inner = relative('.', dir);
  const root = resolve((!inner.startsWith('..') && ReleaseLink.find()?.link) || '.', inner);
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw invalidOption(`The option static serves ${root}, which is not a directory. Create it, or correct the path`);
  }
  if (/[*?#]|\/\//.test(path)) throw invalidOption(`The option static needs a plain path such as /assets, not ${path}`);
  return { path: routes.canonicalPath(path).replace(/\/$/, ''), root };
}

function contentTypes(): Files['types'] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the table takes time and memory
  const { types, contentType } = require('mime-types') as typeof MimeTypes;
  return Object.entries(types).map(([extension, type]) => ({
    extension,
    name: contentType(type) || type,
    compressible: isCompressible(type),
  }));
}

function cacheOf({ cache }: Options): Responders['cache'] {
  if (!cache) return undefined;
  const { sizeBytes = DEFAULT_CACHE_BYTES, itemBytes = Math.floor(sizeBytes / 8) } = cache === true ? {} : cache;
  if (itemBytes > sizeBytes) throw invalidOption('The option cache.itemBytes cannot be more than cache.sizeBytes');
  return { sizeBytes, itemBytes };
}

/** Undefined without either option. A relative folder starts from the working directory. */
export function respondersOf(options: Options): Responders | undefined {
  if (!hasResponders(options)) return undefined;
  const folders = Object.entries(options.static ?? {}).map(folderOf);
  const files = folders.length > 0 ? { folders, types: contentTypes() } : undefined;
  return { files, cache: cacheOf(options) };
}

export function checkCacheModel({ cache, workers }: ServeOptions, model: Model, plan: Plan): void {
  // Not the plan's count, by which the same options would work only on a machine with one CPU.
  if (!cache || plan.io === 'thread' || model === 'sped' || (workers === 1 && !plan.lockStep)) return;
  throw invalidOption(
    `The model ${model} has several loops, whose caches would miss each other's invalidations and each take ` +
      'sizeBytes. The option cache needs amped, seda or sped',
  );
}
