import { spawnSync } from 'node:child_process';

/** An orphan that has exited stays a zombie where nothing reaps it, as in many containers. It is not running. */
export function isRunning(pid) {
  // ps hangs under the sanitizer runtime that the ASan variant preloads.
  const env = { ...process.env, LD_PRELOAD: undefined };
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8', env });
  if (error) throw error;
  return /^\s*[^\sZ]/.test(stdout);
}

/** The reason to skip a test that needs these programs, or false. `.ci/run` installs them all, and skips none. */
export function lacking(...programs) {
  if (process.env.PENTALOOP_SKIP_NONE) return false;
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const missing = programs.find((name) => spawnSync('sh', ['-c', 'command -v "$0"', name], { env }).status !== 0);
  return missing ? `${missing} is not installed` : false;
}
