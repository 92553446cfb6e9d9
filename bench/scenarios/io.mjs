// pentaloop/io beside Node's own calls, and the cache example beside Redis.
import { inBench } from '../harness/install.mjs';
import { output, runClient, withCpu } from '../harness/measures.mjs';
import { pentaloop, program } from '../harness/subjects.mjs';

/** @type {import('../harness/types.mjs').Subject} */
const redis = {
  command: ({ port, dir }) => ['redis-server', '--bind', '127.0.0.1', '--port', `${port}`, '--save', '', '--dir', dir],
  needs: ['redis-server'],
  compiled: true,
};

/** @type {(client: string) => import('../harness/types.mjs').Subject} */
const pooled = (client) => program('programs/redis-pool.mjs', { args: [client], beside: { REDIS_PORT: redis } });

/**
 * redis-benchmark counts requests, not time: it gets 100 for each millisecond.
 * @param {'GET' | 'SET'} command
 * @returns {import('../harness/types.mjs').Case}
 */
function underRedisBenchmark(command) {
  /** @type {import('../harness/types.mjs').Measure} */
  async function measure(server, context) {
    const client = ['redis-benchmark', '-h', '127.0.0.1', '-p', `${server.port}`, '--csv', '-r', '1000'];
    // So that GET finds its keys.
    if (command === 'GET') await runClient([...client, '-t', 'SET', '-n', '10000'], context);
    const count = context.durationMs * 100;
    return withCpu(server, async () => {
      const csv = await runClient([...client, '-t', command, '-n', `${count}`], context);
      const [, rate, , , p50Ms, , p99Ms] = JSON.parse(`[${csv.trim().split('\n').at(-1)}]`).map(Number);
      return { count, rate, p50Ms, p99Ms };
    });
  }
  return {
    title: `${command} from redis-benchmark, unpipelined, on 50 connections`,
    subjects: ['cache', 'redis-server'],
    needs: ['redis-benchmark'],
    measure,
    targets: [{ subject: 'cache', metric: 'rate', peer: 'redis-server', atLeast: 0.8 }],
  };
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    createPool: pooled('pentaloop'),
    'node:net': pooled('node:net'),
    run: program('programs/spawn-hold.mjs', { args: ['run'] }),
    spawn: program('programs/spawn-hold.mjs', { args: ['spawn'] }),
    cache: pentaloop('../examples/cache.ts', { model: 'sped', args: ['--config', inBench('../examples/cache.json')] }),
    'redis-server': redis,
  },
  cases: {
    pool: {
      title: 'Pooled round trips to Redis, from 32 callers',
      subjects: ['createPool', 'node:net'],
      measure: output,
      targets: [{ subject: 'createPool', metric: 'rate', peer: 'node:net', atLeast: 1.3 }],
    },
    run: {
      title: 'How long running a program holds the thread, in a process of 1 GB',
      subjects: ['run', 'spawn'],
      measure: output,
      columns: { callMs: 'ms in the call', heldMs: 'ms in all' },
      targets: [{ subject: 'run', metric: 'heldMs', peer: 'spawn', atMost: 0.1 }],
    },
    get: underRedisBenchmark('GET'),
    set: underRedisBenchmark('SET'),
  },
};
