import { join } from 'node:path';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- the loader has no types
const load = require('node-gyp-build') as (root: string) => Record<string, unknown>;
const addon = load(join(__dirname, '..', '..'));

/** One namespace of the addon (see native/binding/addon.cc). The caller supplies its type. */
export function nativePart<Part>(name: string): Part {
  return addon[name] as Part;
}
