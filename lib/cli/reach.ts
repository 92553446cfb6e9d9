// How a command reaches the processes and threads of a running server. lib/monitoring/reach.ts answers.
import { askServer } from '../monitoring/control.js';
import type { Description, TaskOrder } from '../monitoring/reach.js';
import type { ThreadInfo } from '../monitoring/tasks.js';

/** A watcher answers at once, unless its process is suspended. */
const ANSWER_MS = 5000;

export interface ServerProcess extends Description {
  pid: number;
}

export async function describe(pid: number, answerMs = ANSWER_MS): Promise<ServerProcess> {
  let description: Description | undefined;
  const onPiece = (piece: unknown): void => void (description = piece as Description);
  await askServer(pid, 'describe', undefined, onPiece, AbortSignal.timeout(answerMs));
  return { ...(description as Description), pid };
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

/** Runs a task of lib/monitoring/tasks.ts on the thread itself. Resolves once that has returned. */
export function askThread(
  { pid, threadId }: ThreadInfo,
  name: TaskOrder['name'],
  args?: unknown,
  onPiece?: (piece: unknown) => void,
  signal?: AbortSignal,
): Promise<void> {
  const order: TaskOrder = { threadId, name, args };
  return askServer(pid, 'task', order, onPiece, signal);
}
