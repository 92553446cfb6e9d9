import { spawnSync } from 'node:child_process';

/** An orphan that has exited stays a zombie where nothing reaps it, as in many containers. It is not running. */
export function isRunning(pid) {
  // ps hangs under the sanitizer runtime that the ASan variant preloads.
  const env = { ...process.env, LD_PRELOAD: undefined };
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8', env });
  if (error) throw error;
  return /^\s*[^\sZ]/.test(stdout);
}

/** The reason to skip a test that needs this program, or false. `.ci/run` has them all, and skips none. */
export function lacking(program) {
  if (process.env.PENTALOOP_SKIP_NONE) return false;
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  return spawnSync('sh', ['-c', 'command -v "$0"', program], { env }).status !== 0 && `${program} is not installed`;
}
