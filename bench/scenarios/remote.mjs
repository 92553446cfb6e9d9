// Stages on other machines, beside bare NATS requests and queue groups. All of it runs on this one.
import { output } from '../harness/measures.mjs';
import { program } from '../harness/subjects.mjs';

/** @type {(kind: 'pentaloop' | 'nats', callers: number, ...waitsMs: number[]) => import('../harness/types.mjs').Subject} */
const system = (...args) => program('programs/remote.mjs', { args: args.map(String), needs: ['nats-server'] });

const columns = { rate: 'calls/s', p50Ms: 'p50 ms', p99Ms: 'p99 ms', cpuUs: 'CPU µs in all' };

/** @type {(title: string, subject: string, peer: string) => import('../harness/types.mjs').Case} */
const cost = (title, subject, peer) => ({
  title,
  subjects: [subject, peer],
  measure: output,
  columns,
  targets: ['p50Ms', 'cpuUs'].map((metric) => ({ subject, metric, peer, atMost: 1.3 })),
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: {
    call: system('pentaloop', 1, 0),
    request: system('nats', 1, 0),
    calls: system('pentaloop', 32, 0),
    requests: system('nats', 32, 0),
    'one-node': system('pentaloop', 64, 20),
    'four-nodes': system('pentaloop', 64, 20, 20, 20, 20),
    'uneven-nodes': system('pentaloop', 32, 20, 80),
    'queue-group': system('nats', 32, 20, 80),
  },
  cases: {
    alone: cost('A remote call of 100 bytes, one at a time', 'call', 'request'),
    busy: cost('The same, from 32 callers', 'calls', 'requests'),
    nodes: {
      title: 'A stage that waits 20 ms, four jobs at a time on each node, from 64 callers',
      subjects: ['four-nodes', 'one-node'],
      measure: output,
      columns,
      targets: [{ subject: 'four-nodes', metric: 'rate', peer: 'one-node', atLeast: 3.6 }],
    },
    'slow-node': {
      title: 'The same on two nodes, of which one waits 80 ms, from 32 callers',
      subjects: ['uneven-nodes', 'queue-group'],
      measure: output,
      columns,
      targets: [{ subject: 'uneven-nodes', metric: 'p99Ms', peer: 'queue-group', atMost: 0.5 }],
    },
  },
};
