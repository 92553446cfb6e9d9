// What stall reports and the admin port cost.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inBench } from '../harness/install.mjs';
import { wrk } from '../harness/measures.mjs';
import { pentaloop, run } from '../harness/subjects.mjs';

/** @typedef {import('../harness/types.mjs').Measure} Measure */

/** Fifteen times as often as Prometheus is usually told to. */
const SCRAPE_MS = 1000;

/** @type {(config: object) => import('../harness/types.mjs').Subject} */
const sped = (config) => pentaloop('apps/http.mjs', { model: 'sped', config, compiled: true });

/**
 * All but the worker's main thread do the watching, serve the admin port and help V8. Their share of the CPU time bounds
 * that cost, which is too small for a difference between two rates to show.
 * @param {Measure} load
 * @returns {Measure}
 */
function watched(load) {
  /** @type {Measure} */
  const measure = async (server, context) => {
    const adminUrl = /admin on (\S+)/.exec(server.stderr())?.[1];
    const scrape = async () => adminUrl && (await fetch(`${adminUrl}/metrics`)).text();
    // The first ones compile the code.
    for (let i = 0; i < 10; i++) await scrape();
    const before = [workerMs(server.pid), server.usage().runMs];
    const scraping = (async () => {
      for (let at = 0; at + SCRAPE_MS <= context.durationMs; at += SCRAPE_MS)
        await sleep(SCRAPE_MS / 2)
          .then(scrape)
          .then(() => sleep(SCRAPE_MS / 2));
    })();
    const [metrics] = await Promise.all([load(server, context), scraping]);
    const working = (workerMs(server.pid) - before[0]) / (server.usage().runMs - before[1]);
    return { ...metrics, share: 100 * (1 - working) };
  };
  return Object.assign(measure, { needs: load.needs });
}

/**
 * @param {number} supervisor
 * @returns {number} how long the main thread of its only child has run
 */
function workerMs(supervisor) {
  const { stdout } = spawnSync('pgrep', ['-P', String(supervisor)], { encoding: 'latin1' });
  const pid = parseInt(stdout);
  return parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'latin1')) / 1e6;
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    off: sped({ timeouts: { stallMs: 0 } }),
    stalls: sped({}),
    admin: sped({ timeouts: { stallMs: 0 }, admin: { port: 0 } }),
    'run-off': run('peers/fastify.mjs', { flags: ['--config', inBench('apps/no-stalls.json')] }),
    'run-stalls': run('peers/fastify.mjs'),
  },
  cases: {
    cost: {
      title: 'Stall reports, and /metrics read once a second, with 13-byte replies under sped',
      subjects: ['off', 'stalls', 'admin'],
      measure: watched(wrk()),
      columns: { rate: 'requests/s', cpuUs: 'CPU µs each', share: 'other threads, % of the CPU time' },
      targets: [
        { subject: 'stalls', metric: 'share', atMost: 1 },
        { subject: 'admin', metric: 'share', atMost: 2 },
        ...['stalls', 'admin'].map((subject) => ({ subject, metric: 'rate', peer: 'off' })),
      ],
    },
    diagnosis: {
      title: 'Being ready to diagnose a stall, with Fastify under run and 13-byte replies',
      subjects: ['run-stalls', 'run-off'],
      measure: wrk(),
      columns: { rate: 'requests/s', cpuUs: 'CPU µs each' },
      targets: [{ subject: 'run-stalls', metric: 'rate', peer: 'run-off', atLeast: 0.98 }],
    },
  },
};
