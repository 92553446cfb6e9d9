// The servers that do the job in apps/work.mjs, as subjects for any scenario.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HELLO, HUGE, LARGE } from '../apps/work.mjs';
import { inBench } from '../harness/install.mjs';
import { bun, floor, nginx, node, pentaloop } from '../harness/subjects.mjs';

/** @typedef {import('../harness/types.mjs').Subject} Subject */

/** @type {(mode: 'all' | 'split' | 'stages') => Subject} */
export const piscina = (mode) => node('peers/piscina.mjs', { args: [mode], needs: [inBench('node_modules/piscina')] });

/** @type {Record<string, Subject>} */
const servers = {
  ...Object.fromEntries(
    ['sped', 'symped', 'amped', 'seda', 'mp'].map((model) => [model, pentaloop('apps/http.mjs', { model })]),
  ),
  floor: floor(),
  'node:http': node('peers/node-http.mjs'),
  'node:cluster': node('peers/node-cluster.mjs', { ready: /listening/ }),
  fastify: node('peers/fastify.mjs', { needs: [inBench('node_modules/fastify')] }),
  bun: bun('peers/bun.mjs'),
  nginx: nginx(({ port, dir }) => {
    writeFileSync(join(dir, 'large'), LARGE);
    writeFileSync(join(dir, 'huge'), HUGE);
    return `listen 127.0.0.1:${port} backlog=4096; root ${dir}; location = / { return 200 '${HELLO}'; }`;
  }),
  piscina: piscina('all'),
  'piscina-split': piscina('split'),
};

/**
 * @param {...string} names
 * @returns {Record<string, Subject>}
 */
export const subjectsNamed = (...names) => Object.fromEntries(names.map((name) => [name, servers[name]]));
