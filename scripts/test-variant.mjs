// Runs tap against another build of the addon: test-variant.mjs <name in variants.mjs> [tap's arguments]
import { capture, root, run } from './run.mjs';
import { buildVariant } from './variants.mjs';

const [name, ...args] = process.argv.slice(2);
process.chdir(root);
run('tsc', []);

// node-gyp-build reads this, in workers and child processes too.
const env = { PENTALOOP_PREBUILD: buildVariant(name, 'addon') };
if (name === 'asan') {
  // The runtime has to be loaded before libc. Node frees little at exit, so leaks cannot be told apart.
  env.LD_PRELOAD = capture('c++', ['-print-file-name=libasan.so']).trim();
  env.ASAN_OPTIONS = 'detect_leaks=0';
  // The other reporters hide standard error, where the sanitizers write.
  args.unshift('--reporter=tap');
}
run('tap', [...Object.entries(env).map(([key, value]) => `--test-env=${key}=${value}`), ...args]);
