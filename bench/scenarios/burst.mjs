// Whether a burst that the workers can drain at once is served whole, although it is many times what the queues hold.
// A machine that starves the workers does overload them, so the tests cannot ask for this.
import { once } from 'node:events';
import { connect } from 'node:net';
import { pentaloop } from '../harness/subjects.mjs';

const MODELS = ['amped', 'seda'];

/**
 * Resolves with the status.
 * @param {import('node:net').Socket} socket
 * @param {string} path
 * @returns {Promise<number>}
 */
async function ask(socket, path) {
  socket.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  const [bytes] = await once(socket, 'data', { signal: AbortSignal.timeout(10_000) });
  return Number(bytes.toString('latin1', 9, 12));
}

/**
 * One refusal in any repeat fails the run, where a median would hide it.
 * @type {(path: string, clients: number) => import('../harness/types.mjs').Measure}
 */
const burst = (path, clients) => async (server) => {
  /** @type {import('node:net').Socket[]} */
  const sockets = [];
  try {
    // One by one, which also has the workers' code compiled.
    while (sockets.length < clients) {
      const socket = connect(server.port, '127.0.0.1').on('error', () => socket.destroy());
      sockets.push(socket);
      await ask(socket, '/');
    }
    const from = performance.now();
    const statuses = await Promise.all(sockets.map((socket) => ask(socket, path)));
    const ms = performance.now() - from;
    const refused = statuses.filter((status) => status !== 200).length;
    if (refused > 0) throw new Error(`${refused} of ${clients} were refused`);
    return { served: statuses.length, ms };
  } finally {
    for (const socket of sockets) socket.destroy();
  }
};

const cold = { warmUp: false, fresh: true, columns: { served: 'served', ms: 'ms for all' } };

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: Object.fromEntries(
    MODELS.map((model) => [
      model,
      pentaloop('apps/burst.mjs', { model, workers: 2, config: { limits: { queue: 4 } } }),
    ]),
  ),
  cases: {
    requests: { ...cold, title: '400 requests at once, on queues of 4', measure: burst('/', 400) },
    streams: { ...cold, title: '5,000 event streams at once, on queues of 4', measure: burst('/events', 5000) },
  },
};
