// Readies prebuilds/ for `npm pack` and for an install from git: nothing stale, and one for this machine.
import { cpSync, existsSync, rmSync, statSync } from 'node:fs';
import { filesUnder } from './files.mjs';
import { prebuildFile, sourcesChangedAt } from './prebuild-targets.mjs';
import { root } from './run.mjs';

process.chdir(root);

// A copy of the local build has a name of its own, so that it never passes for a release's.
for (const file of filesUnder('prebuilds', /^local\./)) rmSync(file);

const changedAt = sourcesChangedAt();
for (const file of filesUnder('prebuilds', /\.node$/).filter((file) => statSync(file).mtimeMs < changedAt)) {
  console.error(`Removing ${file}, which is older than its sources`);
  rmSync(file);
}

// With node-gyp-build's test for musl.
const libc = process.platform !== 'linux' ? '' : existsSync('/etc/alpine-release') ? '-musl' : '-glibc';
const host = `${process.platform}-${process.arch}${libc}`;
if (!existsSync(prebuildFile(host))) cpSync('build/Release/pentaloop.node', prebuildFile(host, 'local'));
