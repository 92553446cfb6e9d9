// Runs tests against another build of the addon: test-variant.mjs <name in variants.mjs> [files and folders]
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
  // The default one hides standard error, where the sanitizers write.
  env.REPORTER = 'tap';
}
run('node', ['scripts/test.mjs', ...args], env);
