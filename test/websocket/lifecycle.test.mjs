import { once } from 'node:events';
import { publish, subscribe } from 'pentaloop';
import t from 'tap';
import { connect, eachModel, KiB, MiB, range, request, sleep, start, startProbed } from '../support/index.mjs';
import { appFile, underModels, until } from '../support/index.mjs';
import { frame, joined, open, readFrame, socketsApp, upgraded } from './client.mjs';

const say = (server, tag) => request(server, '/count', { body: JSON.stringify({ topic: 'news', tag, to: 1 }) });
const echo = { websocket: { message: (data, ws) => ws.send(data) } };

t.test('a reload, a death and a shutdown', (t) => {
  t.jobs = 3;
  return eachModel(t, async (t, { options }) => {
    const { server, journal } = await startProbed(t, socketsApp, options);
    const idle = await open(t, server, '/?id=idle');
    const busy = await joined(t, server, 'news');
    await busy.ask('/hold old');
    await server.reload();
    t.same(await idle.closed(), [1001, ''], 'a reload does not wait for its grace');
    await journal.seen('close', { id: 'idle', code: 1001 });

    const fresh = await joined(t, server, 'news');
    t.not(fresh.worker, busy.worker);
    await say(server, 'both');
    t.same([await busy.take(1), await fresh.take(1)], [['both 0'], ['both 0']], 'both generations are reached');
    journal.open('old');
    t.same(await busy.closed(), [1001, ''], 'once its handler has finished');

    const restarted = once(server, 'restart');
    fresh.send('/exit');
    t.same(await fresh.closed(), [1011, ''], 'a worker that dies');
    await restarted;
    const later = await joined(t, server, 'news', '/?id=later');
    await say(server, 'still');
    t.same(await later.take(1), ['still 0']);

    const stuck = await open(t, server);
    await stuck.ask('/hold for-ever');
    const closed = server.close();
    t.same(await later.closed(), [1001, ''], 'a shutdown');
    await journal.seen('close', { id: 'later', code: 1001 });
    await Promise.all([server.close({ graceMs: 0 }), closed]);
    t.same(await stuck.closed(), [1001, ''], 'also where a handler outlasts the grace');
  });
});

t.test('a process that is killed while it publishes', (t) =>
  underModels(t, ['mp'], async (t, { options }) => {
    const { server } = await startProbed(t, socketsApp, options);
    const [listener, victim] = [await joined(t, server, 'news'), await open(t, server)];
    const pid = parseInt(await victim.ask('/worker'));
    victim.send(`/count ${JSON.stringify({ topic: 'news', to: 20_000 })}`);
    await once(listener, 'message');
    process.kill(pid, 'SIGKILL');
    await victim.closed();
    await say(server, 'end');
    await until(() => listener.inbox.at(-1) === 'end 0');
    t.equal(listener.inbox.join(), [...range(listener.inbox.length - 1).map((n) => `n ${n}`), 'end 0'].join());
  }),
);

t.test('an app with nothing but websocket', async (t) => {
  const server = await start(t, echo);
  t.equal(await (await open(t, server, '/any/path')).ask('hello'), 'hello');
  t.has(await request(server, '/'), { status: 426, headers: { upgrade: 'websocket' } });
  for (const app of [
    { websocket: {} },
    { websocket: { message() {}, onOpen() {} } },
    { ...echo, tcp: { message() {} } },
  ]) {
    await t.rejects(start(t, app), { code: 'ERR_INVALID_APP', message: /websocket/ });
  }
});

t.test('a silent peer is pinged, and closed unless it answers', async (t) => {
  // A peer has half of this to answer, which must outlast a pause of this thread.
  const server = await start(t, echo, { timeouts: { idleMs: 2000 } });
  const [mute, alive] = [await upgraded(t, server), await upgraded(t, server)];
  for (let n = 0; n < 2; n++) {
    t.same(await readFrame(alive), [0x89, '']);
    alive.write(frame(0x8a));
  }
  t.same(await readFrame(mute), [0x89, '']);
  t.same(await readFrame(mute), [0x88, 1008]);
});

t.test('subscribe', async (t) => {
  t.throws(() => publish('t', ''), { code: 'ERR_NO_APP' });
  const server = await start(t, echo, { limits: { subscriberBytes: 64 * KiB } });
  const rest = async (messages, got = []) => {
    try {
      for await (const message of messages) got.push(message);
    } catch (error) {
      got.push(error.code);
    }
    return got;
  };

  const stop = new AbortController();
  const [first, second] = [subscribe('\ud800', { signal: stop.signal }), subscribe('\ud800')];
  publish('\ud800', Buffer.from('mine'));
  const late = subscribe('\ud800');
  publish('\ud800', '');
  (await first.next()).value.fill(0);
  t.equal(String((await second.next()).value), 'mine', 'each reader owns its bytes');
  t.equal((await late.next()).value, '', 'it starts at the call');
  await first.next();
  const waiting = rest(first);
  stop.abort();
  t.same(await waiting, [], 'the signal ends it quietly');
  t.same(await rest(subscribe('t', { signal: stop.signal })), []);

  const [slow, quick] = [subscribe('many'), subscribe('many')];
  const sent = range(200).map((n) => `${n}`.padEnd(KiB));
  for (const message of sent) publish('many', message);
  for (const message of sent) if ((await quick.next()).value !== message) t.fail('the quick one has missed a message');
  t.same(await rest(slow), [...sent.slice(0, 63), 'ERR_SLOW_SUBSCRIBER']);

  for (let n = 0; n < 33; n++) publish('many', Buffer.alloc(MiB));
  const fresh = subscribe('many');
  publish('many', 'new');
  t.same(await rest(quick), ['ERR_SLOW_SUBSCRIBER'], 'the log has been written over');
  t.equal((await fresh.next()).value, 'new');

  await server.close();
  t.same(await rest(fresh), []);
  t.throws(() => subscribe('t'), { code: 'ERR_NO_APP' });
});

t.test('a handler that waits for drain after its client has gone is told by close', async (t) => {
  for (const protocol of ['tcp', 'websocket']) {
    let [closed, finished, wake] = [false, false, () => {}];
    const handlers = {
      async open(peer) {
        while (!closed) {
          await sleep(10);
          if (!peer.send('tick')) await new Promise((resolve) => (wake = resolve));
        }
        finished = true;
      },
      message() {},
      drain: () => wake(),
      close() {
        closed = true;
        wake();
      },
    };
    const server = await start(t, { [protocol]: handlers });
    const client = await (protocol === 'tcp' ? connect(t, server) : upgraded(t, server));
    await client.readUntil('tick');
    client.reset();
    t.ok(await until(() => finished), protocol);
  }
});

t.test('close can call a stage after a reset', (t) =>
  underModels(t, ['sped', 'seda'], async (t, { options }) => {
    for (const protocol of ['tcp', 'websocket']) {
      const app = appFile(
        t,
        `import { call } from 'pentaloop';
        import { attach, note } from ${JSON.stringify(new URL('../support/probe.mjs', import.meta.url))};
        const close = async () => note('saved', { result: await call('save').catch((error) => error.code) });
        export default {
          init: attach,
          ${protocol}: { open: (peer) => peer.send('hello'), message() {}, close },
          stages: { save: { handle: (_, req) => [req.remoteAddress, req.signal.aborted] } },
        };`,
      );
      const { server, journal } = await startProbed(t, app, options);
      const client = await (protocol === 'tcp' ? connect(t, server) : upgraded(t, server));
      await client.readUntil('hello');
      client.reset();
      t.same((await journal.seen('saved')).result, ['127.0.0.1', false], protocol);
    }
  }),
);

t.test('HEAD of an event stream leaves no subscription behind', async (t) => {
  let messages;
  async function* relay() {
    yield* messages;
  }
  function http(req) {
    messages = subscribe('news', { signal: req.signal });
    return { headers: { 'content-type': 'text/event-stream' }, body: relay() };
  }
  t.equal((await request(await start(t, { http }), '/', { method: 'HEAD' })).status, 200);
  publish('news', 'late');
  t.same(await messages.next(), { done: true, value: undefined });
});
