import t from 'tap';
import { connect, digest, eachServer, KiB, MiB, noise, range, request, until } from '../support/index.mjs';
import { startProbed, underModels } from '../support/index.mjs';
import { joined, open, socketsApp } from './client.mjs';

const counted = (count, tag = 'n') => range(count).map((n) => `${tag} ${n}`);
const post = (server, target, plan) => request(server, target, { body: JSON.stringify(plan) });

/** Reads the lines that `subscribe` yields in some worker. */
async function listen(t, server, topic) {
  const client = await connect(t, server);
  client.send(`/events/${topic}`);
  await client.head();
  return async (count) => {
    let text = '';
    while (text.split('\n').length <= count) text += await client.chunk();
    return text.split('\n').slice(0, -1);
  };
}

/** Two subscribers on two workers, where the model has two. */
async function spread(t, server, topic) {
  const first = await joined(t, server, topic);
  if (server.model === 'sped') return [first, await joined(t, server, topic)];
  // A worker that is busy is not given the next connection.
  await first.ask('/hold spread');
  const second = await until(async () => {
    const ws = await joined(t, server, topic);
    return ws.worker === first.worker ? ws.close() : ws;
  });
  return [first, second];
}

t.test('topics', (t) => {
  t.jobs = 3;
  return eachServer(t, socketsApp, { limits: { subscriberBytes: MiB } }, async (t, { server, journal, variant }) => {
    t.test('every subscriber gets each message once, in one order', async (t) => {
      const sockets = [await joined(t, server, 'all'), await joined(t, server, 'all')];
      const other = await joined(t, server, 'other');
      const read = await listen(t, server, 'all');
      await Promise.all([
        post(server, '/count', { topic: 'all', tag: 'a', to: 500 }),
        post(server, '/count', { topic: 'all', tag: 'b', to: 500 }),
        post(server, '/staged', { topic: 'all', tag: 'c', to: 500 }),
      ]);
      const got = await sockets[0].take(1500);
      const from = (tag) => got.filter((message) => message[0] === tag);
      for (const tag of 'abc') t.same(from(tag), counted(500, tag));
      t.same(await sockets[1].take(1500), got);
      t.equal((await read(1500)).join(), got.map((message) => `string ${message}`).join());
      t.equal(await other.ask('nothing else'), 'nothing else');
    });

    t.test('subscribe, unsubscribe, send and close keep their places among the messages', async (t) => {
      const read = await listen(t, server, 'visit');
      const ws = await open(t, server);
      ws.send('/visit visit');
      await ws.closed();
      t.same(ws.inbox, ['first', 'during', 'between', Buffer.from('bytes'), 'again']);
      t.same(await read(5), ['string before', 'string during', 'object bytes', 'string after', 'string again']);
    });

    t.test('a published message does not get into a long one that is being sent', async (t) => {
      const ws = await joined(t, server, 'mixed');
      ws.send(`/noise ${900 * KiB}`);
      await post(server, '/count', { topic: 'mixed', to: 300 });
      const got = await ws.take(301);
      t.same(got.filter(Buffer.isBuffer).map(digest), [digest(noise(900 * KiB))]);
    });

    t.test('a subscriber that does not read is closed, without a gap, and the others go on', async (t) => {
      const slow = await joined(t, server, 'load', '/?id=slow');
      const quick = await joined(t, server, 'load');
      slow.pause();
      let from = 0;
      for (; journal.all('close', { id: 'slow' }).length === 0 && from < 2000; from += 8) {
        await post(server, '/count', { topic: 'load', from, to: from + 8, size: 64 * KiB });
        if ((await quick.take(8))[7].trim() !== `n ${from + 7}`) t.fail('the quick one has missed a message');
      }
      t.equal((await journal.seen('close', { id: 'slow' })).code, 1008);
      slow.resume();
      t.equal((await slow.closed())[0], 1008);
      t.ok(slow.inbox.length > 16 && slow.inbox.length < from);
      t.equal(slow.inbox.map((message) => message.trim()).join(), counted(slow.inbox.length).join());
    });

    if (variant.model === 'sped') return;
    t.test('a worker that is stuck holds up nobody, and catches up', async (t) => {
      const [stuck, free] = await spread(t, server, 'stuck');
      journal.open('spread');
      stuck.send('/block stuck');
      await journal.seen('blocked', { name: 'stuck' });
      free.send(`/count ${JSON.stringify({ topic: 'stuck', to: 1000 })}`);
      t.same(await free.take(1001), [...counted(1000), 'counted']);
      journal.open('stuck');
      t.same(await stuck.take(1000), counted(1000));

      stuck.send('/block lapped');
      await journal.seen('blocked', { name: 'lapped' });
      for (let n = 0; n < 9; n++) await free.ask(`/count ${JSON.stringify({ topic: 'unheard', to: 4, size: MiB })}`);
      journal.open('lapped');
      if (variant.asymmetric) t.equal(await stuck.ask('its loop was not stuck'), 'its loop was not stuck');
      else t.equal((await stuck.closed())[0], 1013, 'unless the log has been written over');
    });
  });
});

t.test("a loop's only subscriber gets nothing twice when it leaves and comes again", (t) =>
  underModels(t, ['amped'], async (t, { options }) => {
    const { server, journal } = await startProbed(t, socketsApp, options);
    const [publisher, subscriber] = await spread(t, server, 'lobby');
    journal.open('spread');
    for (const ws of [publisher, subscriber]) ws.send('/leave lobby');
    publisher.send('/chatter news');
    subscriber.send('/rejoin news');
    await until(() => [publisher, subscriber].every(({ inbox }) => inbox.includes('done')), 'both to finish');
    t.equal(new Set(subscriber.inbox).size, subscriber.inbox.length);
  }),
);
