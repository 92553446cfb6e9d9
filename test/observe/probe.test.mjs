import { createHook, executionAsyncResource } from 'node:async_hooks';
import { runInThisContext } from 'node:vm';
import t from 'tap';
import { start } from '../support/index.mjs';

// A tick that is added just as Node has found its queue empty never runs, and neither does any later one.
t.test("a sample adds no tick where it has interrupted only Node's own code", async (t) => {
  await start(t, { http: () => 'hello' }, { timeouts: { stallMs: 60_000 } });
  const key = Object.getOwnPropertySymbols(process).find((key) => key.description?.startsWith('pentaloop.probe.'));
  const source = '(probe, done) => done(probe.sample(probe.beats[0]))';
  const takeSample = runInThisContext(source, { filename: 'node:internal/process/task_queues' });
  let callback;
  let ticks = 0;
  const init = (_, type) => void (type === 'TickObject' && executionAsyncResource() === callback && ticks++);
  const hook = createHook({ init }).enable();
  const sample = await new Promise((done) => (callback = setImmediate(takeSample, process[key], done)));
  hook.disable();
  t.match(sample, { isLate: false });
  t.equal(ticks, 0);
});
