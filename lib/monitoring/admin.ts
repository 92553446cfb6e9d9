// The admin port. It is a node:http server on a thread that runs no handlers, and shares nothing with the app's loops
// but their counters.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { type AddressInfo, isIPv4, isIPv6, Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Counters } from '../bridge/counters.js';
import { report } from '../report.js';
import type { AdminOptions } from '../types/options.js';
import { toMetrics } from './metrics.js';
import { readinessOf } from './readiness.js';
import type { WorkerList } from './worker-list.js';
import { readStats } from './stats.js';

const TEXT = 'text/plain; charset=utf-8';
/** They use the app's descriptors. */
const MAX_CONNECTIONS = 128;
const SILENCE_MS = 10_000;
/** For a connection that has yet to send its request. */
const DRAIN_MS = 500;

type Answer = [status: number, body: string, type?: string];

function readiness(counters: Counters, workerList: WorkerList): Answer {
  const { ready, text } = readinessOf(counters, workerList);
  return [ready ? 200 : 503, `${text}\n`];
}

/**
 * A web page can point its own name at 127.0.0.1, and then read what is there. Its requests have that name as their
 * Host. It cannot do so with an address, or with a name under `localhost`. A port that the user has opened to
 * others has names that are not known here.
 */
export function answersHost(header: string, own: { host: string; address: string }): boolean {
  if (!/^(::1$|(::ffff:)?127\.)/.test(own.address)) return true;
  const name = header.toLowerCase().replace(/\.?(:\d*)?$/, '');
  if (name.startsWith('[') && name.endsWith(']')) return isIPv6(name.slice(1, -1));
  return name === '' || name === own.host.toLowerCase() || isIPv4(name) || /^([\w-]+\.)*localhost$/.test(name);
}

const PAGES = new Map<string, (counters: Counters, workerList: WorkerList) => Answer>([
  ['/healthz', () => [200, 'ok\n']],
  ['/readyz', readiness],
  [
    '/stats',
    (counters, workerList) => [200, `${JSON.stringify(readStats(counters, workerList))}\n`, 'application/json'],
  ],
  [
    '/metrics',
    (counters, workerList) => [200, toMetrics(counters, workerList), 'text/plain; version=0.0.4; charset=utf-8'],
  ],
]);

export interface Admin {
  url: string;
  close(): Promise<void>;
  /** Takes no more connections, and resolves once it has answered those that it has. */
  drain(): Promise<void>;
}

/** With `fd`, a supervisor has bound the socket, and another process will take it over. */
export type AdminPlace = AdminOptions & { fd?: number };

export async function openAdmin(options: AdminPlace, counters: Counters, workerList: () => WorkerList): Promise<Admin> {
  const { host = '127.0.0.1', port, fd } = options;
  const own = { host, address: '' };
  const answer = ({ method, url = '', headers }: IncomingMessage): Answer => {
    if (!answersHost(headers.host ?? '', own)) return [403, 'Ask for localhost, or for an IP address\n'];
    const page = PAGES.get(url.split('?')[0]);
    if (!page) return [404, `Try ${[...PAGES.keys()].join(', ')}\n`];
    return method === 'GET' || method === 'HEAD' ? page(counters, workerList()) : [405, 'Method Not Allowed\n'];
  };
  const server = createServer((request, reply) => {
    const [status, body, type = TEXT] = answer(request);
    // The close of a kept connection could cross a probe.
    if (fd !== undefined) reply.shouldKeepAlive = false;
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
    await once(server.listen({ ...(fd === undefined ? { host, port } : { fd }), exclusive: true }), 'listening');
  } catch (error) {
    (error as Error).message += ' (the option admin)';
    throw error;
  }
  own.address = (server.address() as AddressInfo).address;
  // A failed accept must not end the app.
  server.on('error', (error) => report('the admin port: %s', error.message));
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
    async drain(): Promise<void> {
      await Promise.race([once(Server.prototype.close.call(server), 'close'), sleep(DRAIN_MS)]);
    },
  };
}
