// The builds that only tests use. native/CMakeLists.txt makes each, in build-<name>.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { addonIncludes, root, run } from './run.mjs';

/** @type {Record<string, { options: Record<string, string>, env?: Record<string, string> }>} */
const variants = {
  asan: { options: { SANITIZE: 'address,undefined' } },
  tsan: { options: { SANITIZE: 'thread' } },
  fuzz: { options: { SANITIZE: 'address,undefined', FUZZ: 'ON' }, env: { CXX: 'clang++' } },
  portable: { options: { PORTABLE: 'ON' } },
  kqueue: { options: { KQUEUE: 'ON' } },
  'kqueue-portable': { options: { KQUEUE: 'ON', PORTABLE: 'ON' } },
  // Linked statically, so that qemu needs no libraries.
  arm64: {
    options: { CMAKE_SYSTEM_NAME: 'Linux', CMAKE_SYSTEM_PROCESSOR: 'aarch64' },
    env: { CXX: 'zig c++ -target aarch64-linux-musl' },
  },
};

/**
 * @param {string} name
 * @param {'addon' | 'native-tests' | 'fuzzers'} target
 * @returns {string} the build's folder
 */
export function buildVariant(name, target) {
  if (!Object.hasOwn(variants, name)) {
    console.error(`Name one of these builds: ${Object.keys(variants).join(', ')}`);
    process.exit(2);
  }
  const { options, env } = variants[name];
  const out = join(root, `build-${name}`);
  const defines = Object.entries({ ...options, ADDON_INCLUDES: addonIncludes.join(';') });
  const args = [
    ...['build', '-d', join(root, 'native'), '-O', out, '--debug', '--log-level=error'],
    ...[`--parallel=${availableParallelism()}`, `--target=${target}`],
    ...defines.map(([key, value]) => `--CD${key}=${value}`),
  ];
  run('cmake-js', args, { MAKEFLAGS: '-s', ...env });
  return out;
}
