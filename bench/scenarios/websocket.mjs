// WebSocket echoes, and a broadcast to 1,000 subscribers.
import { setTimeout as sleep } from 'node:timers/promises';
import { compile } from '../harness/install.mjs';
import { withCpu } from '../harness/measures.mjs';
import { launch, outputOf } from '../harness/processes.mjs';
import { bun, node, pentaloop } from '../harness/subjects.mjs';

/** @type {(mode: 'echo' | 'broadcast', connections: number, ahead: number) => import('../harness/types.mjs').Measure} */
function messages(mode, connections, ahead) {
  return async (server, { durationMs, clientCpus }) => {
    const command = [compile('websocket_load'), server.port, mode, connections, ahead].map(String);
    const client = launch(command, clientCpus, { DURATION_MS: String(durationMs) });
    while (client.running() && client.stdout() === '') await sleep(1);
    return withCpu(server, async () => JSON.parse((await outputOf(client)).replace('started', '')));
  };
}

const columns = { rate: 'messages received per second', cpuUs: 'CPU µs each', clientPercent: 'client busy, %' };

/** @type {(title: string, ahead: number) => import('../harness/types.mjs').Case} */
const broadcast = (title, ahead) => ({
  title: `64 bytes to 1,000 subscribers, ${title}`,
  needs: ['cc'],
  measure: messages('broadcast', 1000, ahead),
  columns,
  targets: [
    { subject: 'sped', metric: 'rate', peer: 'ws', atLeast: 1.5 },
    { subject: 'sped', metric: 'rate', peer: 'bun' },
  ],
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    sped: pentaloop('apps/websocket.mjs', { model: 'sped' }),
    ws: node('peers/ws.mjs'),
    bun: bun('peers/bun-websocket.mjs'),
  },
  cases: {
    echo: {
      title: '64-byte echoes on 128 connections',
      needs: ['cc'],
      measure: messages('echo', 128, 1),
      columns: { ...columns, userUs: 'of that, user µs' },
      targets: [
        { subject: 'sped', metric: 'cpuUs', peer: 'ws', atMost: 0.6 },
        { subject: 'sped', metric: 'cpuUs', peer: 'bun', atMost: 1 },
      ],
    },
    broadcast: broadcast('one message at a time', 1),
    burst: broadcast('up to 16 messages on their way', 16),
  },
};
