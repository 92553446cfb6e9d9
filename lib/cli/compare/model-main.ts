// The process that serves the app under one model.
import { serve } from '../../index.js';
import type { App } from '../../types/app.js';
import type { Server } from '../../types/server.js';
import { loadApp } from '../../worker/load-app.js';
import { LOOPBACK, answerWith, fail, type Launches } from './answering.js';
import type { TcpProtocol } from './traffic.js';

let server: Server;

async function protocolOf(url: string): Promise<TcpProtocol> {
  const { framing = 'raw', busy } = ((await loadApp(url)) as App).tcp ?? {};
  return { framing: typeof framing === 'function' ? 'raw' : framing, busy };
}

answerWith<Launches['model']>({
  async start(options) {
    server = await serve({ ...options, host: LOOPBACK, port: 0, schedule: false });
    server.on('error', fail);
    const { port, url } = server;
    const tcp = url.startsWith('tcp:') ? await protocolOf(options.app) : undefined;
    const lacksStages = options.model === 'seda' && Object.keys(server.stats().stages).length === 0;
    return { port, url, tcp, sameAs: lacksStages ? 'amped' : undefined };
  },
  usage() {
    const stats = server.stats();
    return { pids: [process.pid, ...stats.workers.map(({ pid }) => pid)], stats };
  },
  close: () => server.close({ graceMs: 1000 }),
});
