// CPU for a compressed reply, beside Express with `compression` at the same level.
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
    needs: load.needs,
    measure,
    targets: [{ subject: 'sped', metric: 'cpuUs', peer: 'express', atMost: 0.5 }],
  };
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    sped: pentaloop('apps/catalogue.mjs', { model: 'sped', config: { compress: true } }),
    express: node('peers/express-compression.mjs'),
  },
  cases: { gzip: caseOf('gzip'), br: caseOf('br') },
};
