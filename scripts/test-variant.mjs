// Runs tests against another build of the addon: test-variant.mjs <name in variants.mjs> [files and folders]
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { capture, root, run } from './run.mjs';
import { buildVariant } from './variants.mjs';

const [name, ...args] = process.argv.slice(2);
process.chdir(root);
run('tsc', []);

// node-gyp-build reads this, in workers and child processes too.
const env = { PENTALOOP_PREBUILD: buildVariant(name, 'addon') };
if (name === 'asan' || name === 'tsan') {
  // Reports go to files, so that one from a worker process counts even if the server replaces that worker.
  const reports = join(env.PENTALOOP_PREBUILD, 'reports');
  rmSync(reports, { recursive: true, force: true });
  mkdirSync(reports);
  process.on('exit', () => {
    for (const file of readdirSync(reports)) {
      console.error(readFileSync(join(reports, file), 'utf8'));
      process.exitCode = 1;
    }
  });
  const logging = `log_path="${join(reports, 'process')}"`;
  // Node frees little at exit, so leaks cannot be told apart.
  env.ASAN_OPTIONS = `${logging} detect_leaks=0`;
  // TSan cannot see the atomics of V8 or of JavaScript, so it must not judge the copies that they order.
  env.TSAN_OPTIONS = `${logging} ignore_noninstrumented_modules=1`;
  // The runtime has to be loaded before libc.
  env.LD_PRELOAD = capture('c++', [`-print-file-name=lib${name}.so`]).trim();
  // UBSan writes to standard error, which the default reporter hides.
  if (name === 'asan') env.REPORTER = 'tap';
}
run('node', ['scripts/test.mjs', ...args], env);
