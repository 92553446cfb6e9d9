import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import t from 'tap';
import { evaluateIn } from '../../dist/monitoring/evaluate.js';

t.test('what a sampled thread throws is not taken for its sample', async (t) => {
  const worker = new Worker('setInterval(() => {}, 1000)', { eval: true, execArgv: [] });
  t.teardown(() => worker.terminate());
  await once(worker, 'online');
  t.strictSame(await evaluateIn(worker.threadId, '({ frames: [] })'), { frames: [] });
  t.equal(await evaluateIn(worker.threadId, 'null.frames'), undefined);
});
