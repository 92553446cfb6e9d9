import { accessSync, constants, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { threadId } from 'node:worker_threads';
import { report } from '../report.js';
import { invalidOption } from '../rules.js';
import type { WorkerSpec } from '../runtime/messages.js';
import { newSession } from './evaluate.js';

type Profiled = Pick<WorkerSpec, 'profileDir'> & { context: Pick<WorkerSpec['context'], 'workerId' | 'stage'> };

/** Makes the folder now, rather than lose the profiles after the run. */
export function profileDirOf(cpuProf: boolean | string | undefined): string | undefined {
  if (!cpuProf) return undefined;
  const dir = resolve(cpuProf === true ? '.' : cpuProf);
  try {
    mkdirSync(dir, { recursive: true });
    accessSync(dir, constants.W_OK);
  } catch (error) {
    throw invalidOption(`The option cpuProf needs a folder to write to: ${(error as Error).message}`);
  }
  return dir;
}

/**
 * Profiles the calling thread, if the worker is to be profiled. Returns a function that writes the profile. A thread
 * that exits first, even by an uncaught error, writes it then.
 */
export function startProfile({ profileDir, context: { workerId, stage } }: Profiled): () => void {
  if (profileDir === undefined) return () => {};
  const pool = stage === undefined ? 'worker' : `stage-${stage.replace(/[^\w-]/g, '_').slice(0, 64)}`;
  // A replacement has the same workerId, and a container the same pid each time.
  const file = join(profileDir, `${pool}-${workerId}.${Date.now()}.${process.pid}.${threadId}.cpuprofile`);
  const session = newSession();
  session.connect();
  session.post('Profiler.enable');
  session.post('Profiler.start');
  let written = false;
  const write = (): void => {
    if (written) return;
    written = true;
    process.off('exit', write);
    // A session with its own thread answers before `post` returns.
    session.post('Profiler.stop', (failure, result) => {
      try {
        if (failure) throw failure;
        writeFileSync(file, JSON.stringify(result.profile));
      } catch (error) {
        report('the profile %s was not written: %s', file, (error as Error).message);
      }
    });
    session.disconnect();
  };
  process.on('exit', write);
  return write;
}
