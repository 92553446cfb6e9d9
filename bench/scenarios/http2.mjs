// Small requests over HTTP/2 by prior knowledge, from h2load.
import { HELLO } from '../apps/work.mjs';
import { runClient, withCpu } from '../harness/measures.mjs';
import { bun, nginx, node, pentaloop } from '../harness/subjects.mjs';

/** @type {(connections: number, streams: number) => import('../harness/types.mjs').Measure} */
const h2load = (connections, streams) =>
  Object.assign(
    (server, context) =>
      withCpu(server, async () => {
        const command = ['h2load', `-c${connections}`, `-m${streams}`, `-D${context.durationMs}ms`, server.url];
        const report = await runClient(command, context);
        const [count, failed] = /(\d+) succeeded, (\d+) failed/.exec(report).slice(1).map(Number);
        // A reply that is under way at the end has sent its bytes and does not count.
        const bodyBytes = Number(/\((\d+)\) data/.exec(report)[1]);
        if (bodyBytes < count * HELLO.length) throw new Error(`wrong replies\n${report}`);
        return { count, rate: (count * 1000) / context.durationMs, errors: failed };
      }),
    { needs: ['h2load'] },
  );

const targets = [
  { subject: 'sped', metric: 'cpuUs', peer: 'node:http2', atMost: 0.1 },
  { subject: 'sped', metric: 'cpuUs', peer: 'nginx', atMost: 1 },
  { subject: 'sped', metric: 'cpuUs', peer: 'bun' },
];

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    sped: pentaloop('apps/http.mjs', { model: 'sped', args: ['--http2'] }),
    amped: pentaloop('apps/http.mjs', { model: 'amped', args: ['--http2'] }),
    nginx: nginx(({ port }) => `listen 127.0.0.1:${port} http2; location = / { return 200 '${HELLO}'; }`),
    bun: bun('peers/bun.mjs', { env: { HTTP2: '1' } }),
    'node:http2': node('peers/node-http2.mjs'),
  },
  cases: { small: { title: '13-byte replies on 16 connections, 16 streams each', measure: h2load(16, 16), targets } },
};
