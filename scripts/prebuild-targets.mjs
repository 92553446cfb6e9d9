// The prebuilds that a release holds.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder } from './files.mjs';
import { root } from './run.mjs';

/** @type {Record<string, string>} zig's name for each */
export const targets = {
  'linux-x64-glibc': 'x86_64-linux-gnu.2.28',
  'linux-x64-musl': 'x86_64-linux-musl',
  'linux-arm64-glibc': 'aarch64-linux-gnu.2.28',
  'linux-arm64-musl': 'aarch64-linux-musl',
  'darwin-arm64': 'aarch64-macos.11.0',
  'darwin-x64': 'x86_64-macos.11.0',
  'freebsd-x64': 'x86_64-freebsd',
};

/**
 * @param {string} target
 * @param {string} [name] node-gyp-build takes any
 * @returns {string} where prebuildify puts it
 */
export function prebuildFile(target, name = 'pentaloop') {
  const [platform, arch, libc] = target.split('-');
  return join(root, 'prebuilds', `${platform}-${arch}`, `${name}${libc ? `.${libc}` : ''}.node`);
}

/** @returns {number} a prebuild older than this is stale */
export function sourcesChangedAt() {
  const sources = [join(root, 'binding.gyp'), ...filesUnder(join(root, 'native'), /\.(cc|h)$/)];
  return Math.max(...sources.map((file) => statSync(file).mtimeMs));
}
