// Readies prebuilds/ for `npm pack` and for an install from git: nothing stale, and one for this machine.
import { cpSync, existsSync, rmSync, statSync } from 'node:fs';
import { filesUnder } from './files.mjs';
import { root } from './run.mjs';

process.chdir(root);

const changedAt = Math.max(...['binding.gyp', ...filesUnder('native', /\.(cc|h)$/)].map((f) => statSync(f).mtimeMs));
for (const file of filesUnder('prebuilds', /\.node$/).filter((file) => statSync(file).mtimeMs < changedAt)) {
  console.error(`Removing ${file}, which is older than its sources`);
  rmSync(file);
}

// The name that `npm run prebuilds` gives it, with node-gyp-build's test for musl.
const libc = process.platform !== 'linux' ? '' : existsSync('/etc/alpine-release') ? '.musl' : '.glibc';
const prebuild = `prebuilds/${process.platform}-${process.arch}/pentaloop${libc}.node`;
cpSync('build/Release/pentaloop.node', prebuild, { force: false });
