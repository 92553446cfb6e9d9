// Builds and runs test/native: everything under ASan and UBSan, and the threaded tests under TSan.
// Arguments pick other builds from variants.mjs.
import { join } from 'node:path';
import { run } from './run.mjs';
import { buildVariant } from './variants.mjs';

for (const name of process.argv.length > 2 ? process.argv.slice(2) : ['asan', 'tsan']) {
  const tests = join(buildVariant(name, 'native-tests'), 'native-tests');
  if (name === 'arm64') run('qemu-aarch64', [tests]);
  else run(tests, name === 'tsan' ? ['threads'] : []);
}
