// The child's side of server.ts, which starts one of the three *-main.ts files and asks it these questions.
import { packError, type PackedError } from '../../errors.js';
import type { Model, ServeOptions } from '../../types/options.js';
import type { Stats } from '../../types/server.js';
import type { TcpProtocol } from './traffic.js';

/** Each main file takes one of these. */
export interface Launches {
  model: ServeOptions & { app: string };
  baseline: { app: string; data: unknown };
  program: { nodeArguments: string[]; patienceMs: number };
}

export interface Answers {
  start: { port: number; url: string; tcp?: TcpProtocol; sameAs?: Model };
  /** The server's first process, then any others that it knows of. Only a model counts what it does. */
  usage: { pids: number[]; stats?: Stats };
  close: void;
}
export type Question<Launch = Launches[keyof Launches]> = { ask: 'start'; launch: Launch } | { ask: 'usage' | 'close' };
export type Answer = { value: Answers[keyof Answers] } | { error: PackedError };

interface Answerer<Launch> {
  start(launch: Launch): Promise<Answers['start']>;
  usage(): Answers['usage'] | Promise<Answers['usage']>;
  close(): Promise<void>;
}

export const LOOPBACK = '127.0.0.1';

function reply(answer: Answer): void {
  if (process.connected) process.send?.(answer);
}

/** At any time, asked or not. */
export const fail = (error: unknown): void => reply({ error: packError(error) });

export function answerWith<Launch>(answerer: Answerer<Launch>): void {
  const answer = async (question: Question<Launch>): Promise<Answers[keyof Answers]> =>
    question.ask === 'start' ? answerer.start(question.launch) : answerer[question.ask]();
  process.on('message', (question: Question<Launch>) => void answer(question).then((value) => reply({ value }), fail));
  // The command has been killed outright. process.exit() would wait for a worker that is stuck.
  process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'));
}
