// The package's install script: compiles the addon if no prebuild loads.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// In a checkout, `prepare` builds. On another system the install succeeds, and loading says what is supported.
if (!existsSync('lib') && ['linux', 'darwin', 'freebsd'].includes(process.platform)) {
  const { status, error } = spawnSync('node-gyp-build', { stdio: 'inherit', env: { JOBS: 'max', ...process.env } });
  if (error) throw error;
  process.exitCode = status ?? 1;
}
