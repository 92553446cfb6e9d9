// The queue of pentaloop/sys.
import { output } from '../harness/measures.mjs';
import { program } from '../harness/subjects.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: {
    queue: program('apps/sys-queue.mjs', { args: ['queue'] }),
    postMessage: program('apps/sys-queue.mjs', { args: ['postMessage'] }),
  },
  cases: {
    small: {
      title: '64-byte messages from one worker to another',
      measure: output,
      targets: [{ subject: 'queue', metric: 'rate', peer: 'postMessage', atLeast: 10 }],
    },
  },
};
