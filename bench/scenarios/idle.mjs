// What a server uses while nothing happens.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { runLoads } from '../harness/measures.mjs';
import { subjectsNamed } from '../peers/index.mjs';

/** @typedef {import('../harness/types.mjs').Measure} Measure */

const MODELS = ['sped', 'symped', 'amped', 'seda', 'mp'];
const CONNECTIONS = 10_000;
const AT_ONCE = 100;

/**
 * Measures with connections open that have each had one reply.
 * @template T
 * @param {number} port
 * @param {number} count
 * @param {() => Promise<T>} measure
 * @returns {Promise<T>}
 */
async function whileIdle(port, count, measure) {
  /** @type {import('node:net').Socket[]} */
  const sockets = [];
  const open = () => {
    const socket = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    sockets.push(socket);
    socket.write('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n');
    return once(socket, 'data', { signal: AbortSignal.timeout(10_000) });
  };
  try {
    while (sockets.length < count) await Promise.all(Array.from({ length: Math.min(AT_ONCE, count) }, open));
    await sleep(300);
    const result = await measure();
    if (sockets.some((socket) => socket.destroyed)) throw new Error('the server closed idle connections');
    return result;
  } finally {
    for (const socket of sockets) socket.destroy();
  }
}

/** @type {Measure} */
async function memory(server, context) {
  // The JIT's code and the young heap grow with traffic, not with connections, so they are grown first.
  await runLoads(server, context, { connections: AT_ONCE, durationMs: 1000 });
  // Bun gives back the garbage of that traffic within a second or so, which would hide what connections take.
  await sleep(2000);
  const before = server.usage().anonymousBytes;
  const after = await whileIdle(server.port, CONNECTIONS, async () => server.usage().anonymousBytes);
  return { bytes: (after - before) / CONNECTIONS, totalMb: after / 2 ** 20 };
}

/** @type {Measure} */
const cpu = (server, { durationMs }) =>
  whileIdle(server.port, 4, async () => {
    // V8 is still collecting and compiling after the start.
    await sleep(2000);
    const before = server.usage().runMs;
    await sleep(durationMs);
    return { percent: (100 * (server.usage().runMs - before)) / durationMs };
  });

const single = { warmUp: false, repeats: 1, fresh: true };

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: subjectsNamed(...MODELS, 'node:http', 'bun'),
  cases: {
    memory: {
      ...single,
      title: 'Memory per idle connection, at 10,000, the kernel’s not counted',
      subjects: ['sped', 'node:http', 'bun'],
      measure: memory,
      columns: { bytes: 'bytes each', totalMb: 'MiB in all' },
      targets: [500, 300].map((atMost) => ({ subject: 'sped', metric: 'bytes', atMost })),
    },
    cpu: {
      ...single,
      title: 'CPU with four idle connections',
      subjects: MODELS,
      measure: cpu,
      columns: { percent: '% of a core' },
      targets: MODELS.map((subject) => ({ subject, metric: 'percent', atMost: 1 })),
    },
  },
};
