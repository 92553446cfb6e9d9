// Builds and runs test/native: everything under ASan and UBSan, and the threaded tests under TSan.
// An argument, "asan" or "tsan", picks one of the two.
import { join } from 'node:path';
import { root, run } from './run.mjs';

const variants = [
  { name: 'asan', sanitize: 'address,undefined', prefix: '' },
  { name: 'tsan', sanitize: 'thread', prefix: 'threads' },
];

for (const { name, sanitize, prefix } of variants) {
  if (process.argv[2] && process.argv[2] !== name) continue;
  const out = join(root, `build-${name}`);
  const options = ['--debug', '--log-level=error', '--parallel=2', '--target=native-tests'];
  run('cmake-js', ['build', '-d', join(root, 'native'), '-O', out, `--CDSANITIZE=${sanitize}`, ...options], {
    MAKEFLAGS: '-s',
  });
  run(join(out, 'native-tests'), [prefix]);
}
