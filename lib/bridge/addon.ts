import { join } from 'node:path';
import { codedError } from '../errors.js';
import { checkNodeVersion } from '../node-version.js';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- the loader has no types
const load = require('node-gyp-build') as (root: string) => Record<string, unknown>;

function loadAddon(): Record<string, unknown> {
  checkNodeVersion();
  const { platform, arch } = process;
  if (!['linux', 'darwin', 'freebsd'].includes(platform)) {
    const here = platform === 'win32' ? 'Windows: use WSL' : platform;
    throw codedError('ERR_UNSUPPORTED_PLATFORM', `pentaloop runs on Linux, macOS and FreeBSD, not on ${here}.`);
  }
  try {
    return load(join(__dirname, '..', '..'));
  } catch (cause) {
    const remedy =
      'run `npm rebuild pentaloop`, which needs a C++20 compiler, make and Python. ' +
      'With npm 12, first run `npm install-scripts approve pentaloop`. ' +
      'With pnpm, run `pnpm approve-builds pentaloop esbuild` instead';
    throw codedError('ERR_NO_ADDON', `pentaloop has no build that loads on ${platform}-${arch}: ${remedy}.`, { cause });
  }
}

const addon = loadAddon();

/** One namespace of the addon (see native/binding/addon.cc). The caller supplies its type. */
export function nativePart<Part>(name: string): Part {
  return addon[name] as Part;
}
