import { spawnSync } from 'node:child_process';

/** An orphan that has exited stays a zombie where nothing reaps it, as in many containers. It is not running. */
export function isRunning(pid) {
  // ps hangs under the sanitizer runtime that the ASan variant preloads.
  const env = { ...process.env, LD_PRELOAD: undefined };
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8', env });
  if (error) throw error;
  return /^\s*[^\sZ]/.test(stdout);
}
