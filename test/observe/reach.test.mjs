import t from 'tap';
import { chooseAmong, chooseServer } from '../../dist/cli/find-server.js';
import { askThread, processesOf, threadsOf } from '../../dist/cli/reach.js';
import { isPending, until } from '../support/index.mjs';
import { MODES, startMode } from './live-servers.mjs';

const ping = async (thread) => {
  let answer;
  await askThread(thread, 'ping', undefined, (piece) => (answer = piece));
  return answer;
};

for (const [name, { threads: count }] of Object.entries(MODES)) {
  t.test(`a command reaches every thread: ${name}`, async (t) => {
    const server = await startMode(t, name);
    const threads = await threadsOf(server.pid);
    t.equal(new Set(threads.map(({ pid, threadId }) => `${pid} ${threadId}`)).size, count);
    for (const thread of threads) t.same(await ping(thread), { pid: thread.pid, threadId: thread.threadId });
    const pids = (await processesOf(server.pid)).map(({ pid }) => pid);
    t.equal(await chooseAmong('top', pids), server.pid, 'its processes are one server');
  });
}

t.test('the watcher answers while the thread is stuck, and a task waits for it', async (t) => {
  const server = await startMode(t, 'run');
  const release = await server.hold();
  const [thread] = await threadsOf(server.pid);
  const answer = ping(thread);
  t.ok(await isPending(answer));
  await release();
  t.equal((await answer).pid, server.pid);
  await t.rejects(askThread(thread, 'toString'), /has no task toString/);
  await t.rejects(askThread({ ...thread, threadId: 99 }, 'ping'), /The thread has ended/);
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
