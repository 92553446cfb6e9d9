// How a command reaches the processes and threads of a running server. lib/monitoring/reach.ts answers.
import { askServer } from '../monitoring/control.js';
import type { Description } from '../monitoring/reach.js';
import type { ThreadInfo } from '../monitoring/tasks.js';

/** A watcher answers at once, unless its process is suspended. */
const ANSWER_MS = 5000;

export interface ServerProcess extends Description {
  pid: number;
}

export async function describe(pid: number, answerMs = ANSWER_MS): Promise<ServerProcess> {
  return { ...(await askServer<Description>(pid, 'describe', undefined, AbortSignal.timeout(answerMs))), pid };
}

/** `pid` first. It rejects only if that does not answer: a process that is starting or has just ended is left out. */
export async function processesOf(pid: number, answerMs?: number): Promise<ServerProcess[]> {
  const own = await describe(pid, answerMs);
  const below = await Promise.all(
    [...new Set(own.children)].map((child) => processesOf(child, answerMs).catch(() => [])),
  );
  return [own, ...below.flat()];
}

/** Those that run handlers just now, in all of the server's processes. */
export async function threadsOf(pid: number): Promise<ThreadInfo[]> {
  return (await processesOf(pid)).flatMap(({ threads }) => threads);
}
