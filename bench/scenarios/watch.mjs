// From saving a file to the new reply, under --watch and under `tsx watch`.
import { output } from '../harness/measures.mjs';
import { program } from '../harness/subjects.mjs';

/** @type {(watcher: string) => import('../harness/types.mjs').Subject} */
const under = (watcher) => program('programs/save-to-reply.mjs', { args: [watcher], env: ({ dir }) => ({ DIR: dir }) });

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: { serve: under('serve'), run: under('run'), 'tsx watch': under('tsx') },
  cases: {
    save: {
      title: 'A TypeScript app of two files: the median of five saves',
      measure: output,
      warmUp: false,
      columns: { savedMs: 'ms to the new reply', refused: 'failed requests' },
      targets: [
        { subject: 'serve', metric: 'savedMs', atMost: 500 },
        { subject: 'serve', metric: 'refused', atMost: 0 },
        { subject: 'serve', metric: 'savedMs', peer: 'tsx watch' },
        { subject: 'run', metric: 'savedMs', peer: 'tsx watch' },
      ],
    },
  },
};
