// What `auto` costs where there is nothing heavy to move.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { pentaloop } from '../harness/subjects.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: Object.fromEntries(['auto', 'sped'].map((model) => [model, pentaloop('apps/http.mjs', { model })])),
  cases: {
    pipelined: {
      title: '13-byte replies, 16 requests at a time on each connection',
      measure: wrk({ pipeline: 16, expect: HELLO }),
      targets: [{ subject: 'auto', metric: 'rate', peer: 'sped', atLeast: 0.9 }],
    },
  },
};
