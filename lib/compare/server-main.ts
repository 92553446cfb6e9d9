// The process that serves the app under one model. server.ts starts it and asks the questions.
import { packError, type PackedError } from '../errors.js';
import { serve } from '../index.js';
import type { App } from '../types/app.js';
import type { ServeOptions } from '../types/options.js';
import type { Server, Stats } from '../types/server.js';
import { loadApp } from '../worker/load-app.js';
import type { TcpProtocol } from './traffic.js';

export interface Answers {
  start: { port: number; url: string; tcp?: TcpProtocol };
  stats: Stats;
  close: undefined;
}
export type Question = { ask: 'start'; options: ServeOptions & { app: string } } | { ask: 'stats' | 'close' };
export type Answer = { value: Answers[keyof Answers] } | { error: PackedError };

let server: Server;

async function protocolOf(url: string): Promise<TcpProtocol> {
  const { framing = 'raw', busy } = ((await loadApp(url)) as App).tcp ?? {};
  return { framing: typeof framing === 'function' ? 'raw' : framing, busy };
}

function reply(answer: Answer): void {
  if (process.connected) process.send?.(answer);
}

async function answer(question: Question): Promise<Answers[keyof Answers]> {
  if (question.ask === 'start') {
    server = await serve(question.options);
    server.on('error', (error) => reply({ error: packError(error) }));
    const { port, url } = server;
    return { port, url, tcp: url.startsWith('tcp:') ? await protocolOf(question.options.app) : undefined };
  }
  if (question.ask === 'stats') return server.stats();
  await server.close({ graceMs: 1000 });
  return undefined;
}

process.on('message', (question: Question) => {
  answer(question).then(
    (value) => reply({ value }),
    (error: unknown) => reply({ error: packError(error) }),
  );
});

// The command has been killed outright. process.exit() would wait for a worker that is stuck.
process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'));
