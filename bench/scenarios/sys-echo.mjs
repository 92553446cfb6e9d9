// A server written on pentaloop/sys.
import { load } from '../harness/measures.mjs';
import { node } from '../harness/subjects.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: { sys: node('apps/sys-echo.mjs'), 'node:net': node('peers/net-echo.mjs') },
  cases: {
    small: {
      title: '64-byte echoes on 128 connections',
      measure: load({ message: 'x'.repeat(64), replyBytes: 64 }),
      targets: [{ subject: 'sys', metric: 'rate', peer: 'node:net', atLeast: 1.5 }],
    },
  },
};
