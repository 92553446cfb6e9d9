import { once } from 'node:events';
import t from 'tap';
import {
  Client,
  connect,
  digest,
  eachServer,
  isPending,
  MiB,
  noise,
  outcome,
  sleep,
  start,
  until,
  within,
} from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const refusesConnections = (server) =>
  Client.connect(server).then(
    (client) => client.destroy(),
    (error) => error.code === 'ECONNREFUSED',
  );

t.test('unfinished work gets its time', (t) =>
  eachServer(t, httpApp, {}, async (t, { server, journal }) => {
    const [idle, busy, events, slow] = await Promise.all([1, 2, 3, 4].map(() => connect(t, server)));
    await idle.request('/');
    // Loops hear of a close one by one. The end of this stream shows that the busy request's loop has.
    busy.send('/events?id=never');
    busy.send('/held?id=busy');
    const { worker } = await journal.seen('held', { id: 'busy' });
    events.send('/events?id=never');
    await events.head();
    await events.chunk();
    slow.socket.once('data', () => slow.socket.pause());
    slow.send(`/noise?bytes=${12 * MiB}`);
    const slowHead = await slow.head();

    const closeEvent = once(server, 'close');
    const closing = server.close({ graceMs: 60_000 });
    t.equal(await idle.closed(), '', 'an idle connection closes');
    t.equal(String(await events.chunk()), 'data: last\n\n', 'a stream is told to end');
    t.equal(await events.chunk(), null);
    t.equal(await events.closed(), '');
    await busy.reply();
    t.ok(await until(() => refusesConnections(server)), 'nothing more is accepted');
    t.ok(await isPending(closing), 'close() waits');
    t.same(journal.all('dispose', { worker }), [], 'and so does dispose');
    t.same(journal.all('aborted', { id: 'busy' }), [], 'an ordinary request is not aborted');

    journal.open('busy');
    const reply = await busy.reply();
    t.same([reply.text, reply.headers.connection], ['released', 'close'], 'a busy request finishes');
    t.equal(await busy.closed(), '');
    slow.socket.resume();
    t.equal(digest(await slow.body(slowHead)), digest(noise(12 * MiB)), 'a reply on its way is sent whole');
    await within(Promise.all([closing, closeEvent]), 'the server to close');
    t.equal(journal.all('dispose', { worker }).length, 1);
    await t.resolves(server.close(), 'closing again is harmless');
    t.equal(server.stats().connections, 0);
  }),
);

t.test('but no more than graceMs', (t) =>
  eachServer(t, httpApp, { timeouts: { graceMs: 100 } }, async (t, { server, journal }) => {
    const reply = outcome((await connect(t, server)).request('/held?id=never'));
    await journal.seen('held', { id: 'never' });
    await within(Promise.all([server.close(), server.close()]), 'the server to close', 8000);
    t.match(String(await reply), /^(closed|5\d\d)$/);
    t.ok(await refusesConnections(server));
  }),
);

t.test('what is cut off on the calling thread is told so', async (t) => {
  let [signal, pulling] = [undefined, true];
  t.teardown(() => void (pulling = false));
  async function* endless() {
    try {
      while (pulling) yield await sleep(10, 'piece');
    } finally {
      pulling = false;
    }
  }
  const routes = { '/stream': () => ({ body: endless() }), '/held': (req) => new Promise(() => (signal = req.signal)) };
  const server = await start(t, { routes });
  const [streamed, held] = [await connect(t, server), await connect(t, server)];
  streamed.send('/stream');
  held.send('/held');
  await Promise.all([streamed.head(), until(() => signal)]);
  await server.close({ graceMs: 0 });
  t.ok(signal.aborted, 'a signal aborts');
  t.ok(await until(() => !pulling), 'a stream is cancelled');
});
