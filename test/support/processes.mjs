import { spawnSync } from 'node:child_process';

/** An orphan that has exited stays a zombie where nothing reaps it, as in many containers. It is not running. */
export function isRunning(pid) {
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' });
  if (error) throw error;
  return /^\s*[^\sZ]/.test(stdout);
}
