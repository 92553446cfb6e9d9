// The process that serves the app under one model. server.ts starts it and asks the questions.
import type { EventEmitter } from 'node:events';
import { pathToFileURL } from 'node:url';
import { packError, type PackedError } from '../errors.js';
import type { App } from '../types/app.js';
import type { ServeOptions } from '../types/options.js';
import type { Server, Stats } from '../types/server.js';
import type { TcpProtocol } from './traffic.js';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- only the public entry, as a user would load it
const { serve } = require('../index.js') as { serve(options: ServeOptions): Promise<Server> };

export interface Answers {
  start: { port: number; url: string; tcp?: TcpProtocol };
  stats: { stats: Stats; stalls: number };
  close: undefined;
}
export type Question = { ask: 'start'; options: ServeOptions & { app: string } } | { ask: 'stats' | 'close' };
export type Answer = { value: Answers[keyof Answers] } | { error: PackedError };

let server: Server;
let stalls = 0;

async function protocolOf(file: string): Promise<TcpProtocol> {
  const { tsImport } = await import('tsx/esm/api');
  const module = (await tsImport(pathToFileURL(file).href, __filename)) as { default: App & { default?: App } };
  // An app that was compiled to CommonJS has its default export one level down.
  const { framing = 'raw', busy } = (module.default.default ?? module.default).tcp ?? {};
  return { framing: typeof framing === 'function' ? 'raw' : framing, busy };
}

function reply(answer: Answer): void {
  if (process.connected) process.send?.(answer);
}

async function answer(question: Question): Promise<Answers[keyof Answers]> {
  if (question.ask === 'start') {
    server = await serve(question.options);
    (server as EventEmitter).on('stall', () => stalls++);
    server.on('error', (error) => reply({ error: packError(error) }));
    const { port, url } = server;
    return { port, url, tcp: url.startsWith('tcp:') ? await protocolOf(question.options.app) : undefined };
  }
  if (question.ask === 'stats') return { stats: server.stats(), stalls };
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
