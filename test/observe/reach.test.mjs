import t from 'tap';
import { chooseAmong, chooseServer } from '../../dist/cli/find-server.js';
import { processesOf, threadsOf } from '../../dist/cli/reach.js';
import { askServer } from '../../dist/monitoring/control.js';
import { until } from '../support/index.mjs';
import { MODES, startMode } from './live-servers.mjs';

/** Its heap is known only once the thread itself has run the task of `top`, which lasts until `t` ends. */
async function watch(t, { pid, threadId }) {
  const left = new AbortController();
  t.teardown(() => left.abort());
  await new Promise((resolve, reject) => askServer(pid, 'attach', undefined, left.signal, resolve).catch(reject));
  return async () => (await askServer(pid, 'look')).threads.find((each) => each.threadId === threadId).heapBytes;
}

for (const [name, { threads: count }] of Object.entries(MODES)) {
  t.test(`a command reaches every thread: ${name}`, async (t) => {
    const server = await startMode(t, name);
    const threads = await threadsOf(server.pid);
    t.equal(new Set(threads.map(({ pid, threadId }) => `${pid} ${threadId}`)).size, count);
    for (const thread of threads) t.ok(await until(await watch(t, thread)));
    const pids = (await processesOf(server.pid)).map(({ pid }) => pid);
    t.equal(await chooseAmong('top', pids), server.pid, 'its processes are one server');
  });
}

t.test('the watcher answers while the thread is stuck, and a task waits for it', async (t) => {
  const server = await startMode(t, 'run');
  const release = await server.hold();
  const [thread] = await threadsOf(server.pid);
  const heapBytes = await watch(t, thread);
  t.equal(await heapBytes(), undefined);
  await release();
  t.ok(await until(heapBytes));
  await t.rejects(askServer(server.pid, 'toString'), { message: /has no command toString/, hasEnded: false });
  await t.rejects(askServer(server.pid, 'sample', { threadId: 99 }), {
    message: /The thread has ended/,
    hasEnded: true,
  });
});

t.test('choosing a server', async (t) => {
  const [one, two] = await Promise.all([startMode(t, 'run --supervise'), startMode(t, 'serve mp')]);
  const pids = (await Promise.all([one, two].map(({ pid }) => processesOf(pid)))).flat().map(({ pid }) => pid);
  const { message } = await chooseAmong('top', pids).catch((error) => error);
  t.match(message, /^2 servers of yours are running\. Name one: pentaloop top PID\n/);
  t.equal(message.split('\n').length, 3);
  t.match(message, new RegExp(`${one.pid} +pentaloop run --supervise .*\\(on ${one.port}\\)`));
  t.match(message, new RegExp(`${two.pid} +pentaloop serve .*\\(on ${two.port}\\)`));
  t.equal(await chooseServer('top', String(one.pid)), one.pid);
  await t.rejects(chooseServer('top', 'web'), { code: 'ERR_INVALID_OPTION', message: /pentaloop top PID/ });
  await t.rejects(chooseServer('top', String(process.pid)), /No server of pentaloop run or serve has the PID/);
  await t.rejects(chooseAmong('top', []), /No server of yours is running/);
});

t.test('a server of the library can be reached until it closes', async (t) => {
  const { serve } = await import('../../dist/index.js');
  const reached = () => threadsOf(process.pid).then(({ length }) => length, String);
  for (const round of [1, 2]) {
    const server = await serve({ app: { http: () => 'hello' }, host: '127.0.0.1', port: 0 });
    await until(async () => (await reached()) === 1);
    await server.close();
    t.match(await reached(), /No server/, `round ${round}`);
  }
});
