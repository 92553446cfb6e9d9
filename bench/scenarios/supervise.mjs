// What `--supervise` costs a bare program, in the CPU time of all processes and in the supervisor's memory.
import { readFileSync } from 'node:fs';
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { run } from '../harness/subjects.mjs';

const FILE = 'peers/node-http.mjs';
const targets = [{ subject: 'supervise', metric: 'cpuUs', peer: 'run', atMost: 1.05 }];
const onNewConnections = wrk({ expect: HELLO, headers: { Connection: 'close' } });

/** @type {import('../harness/types.mjs').Measure} */
async function residentAfterLoad(server, context) {
  await onNewConnections(server, context);
  const [, kib] = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${server.pid}/status`, 'latin1'));
  return { residentMb: Number(kib) / 1024 };
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: { run: run(FILE), supervise: run(FILE, { flags: ['--supervise'] }) },
  cases: {
    kept: { title: '13-byte replies on kept connections', measure: wrk({ expect: HELLO }), targets },
    new: { title: 'A new connection for each', measure: onNewConnections, targets },
    memory: {
      title: "The supervisor's resident memory after that, with the pages that it shares with the program",
      subjects: ['supervise'],
      measure: Object.assign(residentAfterLoad, { needs: onNewConnections.needs }),
      columns: { residentMb: 'MB' },
      targets: [{ subject: 'supervise', metric: 'residentMb', atMost: 50 }],
    },
  },
};
