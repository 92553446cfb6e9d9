// What worker processes cost against worker threads, behind one loop.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { pentaloop } from '../harness/subjects.mjs';

/** @type {(model: string, app: string) => Record<string, import('../harness/types.mjs').Subject>} */
const both = (model, app) => ({
  [model]: pentaloop(app, { model }),
  [`${model}-thread`]: pentaloop(app, { model, config: { isolation: 'thread' } }),
});

/** @type {(model: string, title: string, load: object) => import('../harness/types.mjs').Case} */
const compared = (model, title, load) => ({
  title,
  subjects: [model, `${model}-thread`],
  measure: wrk(load),
  targets: [{ subject: model, metric: 'rate', peer: `${model}-thread`, atLeast: 0.8 }],
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: { ...both('amped', 'apps/http.mjs'), ...both('seda', 'apps/stages.mjs') },
  cases: {
    'keep-alive': compared('amped', '13-byte replies on 128 connections', { expect: HELLO }),
    pipelined: compared('amped', '13-byte replies, pipelined 16 deep', { pipeline: 16 }),
    three: compared('seda', 'Three empty stages', { path: '/three', expect: HELLO }),
  },
};
