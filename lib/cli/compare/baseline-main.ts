// The process that serves the app on node:http, as it would run without pentaloop.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import type { App } from '../../types/app.js';
import { loadApp } from '../../worker/load-app.js';
import { LOOPBACK, answerWith, type Launches } from './answering.js';

/** Anything else in an app, such as `routes`, would go unserved, and the baseline would do less than the models. */
const PORTABLE = ['listener', 'fetch', 'init', 'dispose', 'replaceGlobals'];

let app: App;

function listenerOf(url: string): RequestListener {
  const own = Object.keys(app).filter((name) => !PORTABLE.includes(name));
  if (own.length > 0) {
    throw new Error(`node:http cannot serve this app's ${own.join(', ')}. It takes an app such as Express's or Hono's`);
  }
  if (app.listener) return app.listener as RequestListener;
  // Node has no server for fetch apps. This is the usual one, and the app's own copy is the fair one.
  const adapter = createRequire(url)('@hono/node-server') as { getRequestListener(fetch: unknown): RequestListener };
  return adapter.getRequestListener(app.fetch?.bind(app));
}

answerWith<Launches['baseline']>({
  async start({ app: url, data }) {
    app = (await loadApp(url)) as App;
    const server = createServer(listenerOf(url));
    await app.init?.({ workerId: 0, workerCount: 1, model: 'sped', stage: undefined, data });
    await once(server.listen(0, LOOPBACK), 'listening');
    const { port } = server.address() as AddressInfo;
    return { port, url: `http://${LOOPBACK}:${port}` };
  },
  usage: () => ({ pids: [process.pid] }),
  close: async () => void (await app.dispose?.()),
});
