// CPU for a compressed reply, beside Express with `compression` at the same level, and memory for event streams.
import { once } from 'node:events';
import { get } from 'node:http';
import { wrk } from '../harness/measures.mjs';
import { node, pentaloop } from '../harness/subjects.mjs';

/** @type {(encoding: string) => import('../harness/types.mjs').Case} */
function caseOf(encoding) {
  const headers = { 'Accept-Encoding': encoding };
  const load = wrk({ headers, connections: 32 });
  /** @type {import('../harness/types.mjs').Measure} */
  async function measure(server, context) {
    const reply = await fetch(server.url, { headers: { ...headers, Connection: 'close' } });
    await reply.json();
    if (reply.headers.get('content-encoding') !== encoding) throw new Error(`the reply is not in ${encoding}`);
    return load(server, context);
  }
  return {
    title: `20 KB of JSON in ${encoding}, on 32 connections`,
    subjects: ['sped', 'express'],
    needs: load.needs,
    measure,
    targets: [{ subject: 'sped', metric: 'cpuUs', peer: 'express', atMost: 0.5 }],
  };
}

const STREAMS = 1000;

/** @type {(encoding: string) => import('../harness/types.mjs').Case} */
function eventsCaseOf(encoding) {
  /** @type {import('../harness/types.mjs').Measure} */
  async function measure(server) {
    /** @type {import('node:http').ClientRequest[]} */
    const requests = [];
    async function open() {
      const signal = AbortSignal.timeout(60_000);
      const request = get(`${server.url}/events`, { agent: false, headers: { 'Accept-Encoding': encoding } });
      requests.push(request);
      const [reply] = await once(request, 'response', { signal });
      reply.on('error', () => {});
      // The first bytes may be only gzip's header.
      for (let count = 0; count < 2; count++) await once(reply, 'data', { signal });
    }
    const before = server.usage().anonymousBytes;
    try {
      while (requests.length < STREAMS) await Promise.all(Array.from({ length: 100 }, open));
      return { addedMb: (server.usage().anonymousBytes - before) / 2 ** 20 };
    } finally {
      for (const request of requests) request.on('error', () => {}).destroy();
    }
  }
  return {
    title: `Memory for 1,000 event streams whose clients take only ${encoding}`,
    subjects: ['sped-events', 'express-events', 'node-events'],
    warmUp: false,
    repeats: 1,
    fresh: true,
    measure,
    columns: { addedMb: 'MiB more' },
    targets: [
      { subject: 'sped-events', metric: 'addedMb', peer: 'express-events', atMost: 1 },
      { subject: 'sped-events', metric: 'addedMb', peer: 'node-events' },
    ],
  };
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    sped: pentaloop('apps/catalogue.mjs', { model: 'sped', config: { compress: true } }),
    express: node('peers/express-compression.mjs'),
    'sped-events': pentaloop('apps/events.mjs', { model: 'sped', config: { compress: true } }),
    'express-events': node('peers/node-events.mjs', { args: ['express'] }),
    'node-events': node('peers/node-events.mjs'),
  },
  cases: {
    gzip: caseOf('gzip'),
    br: caseOf('br'),
    'events-gzip': eventsCaseOf('gzip'),
    'events-br': eventsCaseOf('br'),
    'events-zstd': eventsCaseOf('zstd'),
  },
};
