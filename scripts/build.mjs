// Installs what is missing, then builds the addon and the TypeScript. Work that is up to date is skipped.
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { capture, root, run } from './run.mjs';

process.chdir(root);

const installed = 'node_modules/.package-lock.json';
if (!existsSync(installed) || statSync(installed).mtimeMs < statSync('package-lock.json').mtimeMs - 1000) {
  run('npm', ['ci', '--ignore-scripts']);
}

// gyp reads its source list only when it configures.
const stamp = 'build/configured-for';
const inputs = capture('node', ['scripts/native-sources.mjs']) + readFileSync('binding.gyp', 'utf8');
if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== inputs) {
  run('node-gyp', ['configure', '--loglevel=error']);
  writeFileSync(stamp, inputs);
}
run('node-gyp', ['build', '--jobs=max', '--loglevel=error'], { MAKEFLAGS: '-s --no-print-directory' });
run('tsc', []);
