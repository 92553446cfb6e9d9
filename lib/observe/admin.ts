// The admin port. It is a node:http server on a thread that runs no handlers, and shares nothing with the app's loops
// but their counters.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Counters } from '../bridge/counters.js';
import { report } from '../report.js';
import type { AdminOptions } from '../types/options.js';
import { toMetrics } from './metrics.js';
import type { Roster } from './roster.js';
import { readStats } from './stats.js';

const TEXT = 'text/plain; charset=utf-8';
/** They use the app's descriptors. */
const MAX_CONNECTIONS = 128;
const SILENCE_MS = 10_000;

type Answer = [status: number, body: string, type?: string];

/** A server that is short of workers serves, and taking it out of a balancer would only make matters worse. */
function readiness({ state, failing }: Roster): Answer {
  if (state !== 'ready') return [503, `${state}\n`];
  return [200, failing ? `degraded: ${failing} worker${failing === 1 ? '' : 's'} cannot start\n` : 'ready\n'];
}

const PAGES = new Map<string, (counters: Counters, roster: Roster) => Answer>([
  ['/healthz', () => [200, 'ok\n']],
  ['/readyz', (_, roster) => readiness(roster)],
  ['/stats', (counters, roster) => [200, `${JSON.stringify(readStats(counters, roster))}\n`, 'application/json']],
  ['/metrics', (counters, roster) => [200, toMetrics(counters, roster), 'text/plain; version=0.0.4; charset=utf-8']],
]);

export interface Admin {
  url: string;
  close(): Promise<void>;
}

export async function openAdmin(options: AdminOptions, counters: Counters, roster: () => Roster): Promise<Admin> {
  const { host = '127.0.0.1', port } = options;
  const answer = (method: string | undefined, path: string): Answer => {
    const page = PAGES.get(path);
    if (!page) return [404, `Try ${[...PAGES.keys()].join(', ')}\n`];
    return method === 'GET' || method === 'HEAD' ? page(counters, roster()) : [405, 'Method Not Allowed\n'];
  };
  const server = createServer(({ method, url = '' }, reply) => {
    const [status, body, type = TEXT] = answer(method, url.split('?')[0]);
    if (status === 405) reply.setHeader('Allow', 'GET, HEAD');
    reply.writeHead(status, {
      'Content-Type': type,
      'Content-Length': Buffer.byteLength(body),
      'Cache-Control': 'no-store',
    });
    reply.end(body);
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.timeout = SILENCE_MS;
  try {
    await once(server.listen({ host, port, exclusive: true }), 'listening');
  } catch (error) {
    (error as Error).message += ' (the option admin)';
    throw error;
  }
  // A failed accept must not end the app.
  server.on('error', (error) => report('the admin port: %s', error.message));
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
