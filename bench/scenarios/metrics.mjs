// What an app's own counter costs, beside prom-client's.
import { inBench } from '../harness/install.mjs';
import { output } from '../harness/measures.mjs';
import { program } from '../harness/subjects.mjs';

const needs = [inBench('node_modules/prom-client')];

/** @type {(title: string, subject: string, peer: string) => import('../harness/types.mjs').Case} */
const against = (title, subject, peer) => ({
  title,
  subjects: [subject, peer],
  measure: output,
  warmUp: false,
  columns: { incNs: 'ns of CPU' },
  targets: [{ subject, metric: 'incNs', peer, atMost: 1 }],
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    counter: program('programs/counter.mjs', { args: ['pentaloop'] }),
    'prom-client': program('programs/counter.mjs', { args: ['prom-client'], needs }),
    'counter-labels': program('programs/counter.mjs', { args: ['pentaloop', 'labels'] }),
    'prom-client-labels': program('programs/counter.mjs', { args: ['prom-client', 'labels'], needs }),
  },
  cases: {
    plain: against('inc()', 'counter', 'prom-client'),
    labels: against('inc() with two labels', 'counter-labels', 'prom-client-labels'),
  },
};
