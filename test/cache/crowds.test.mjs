// Requests that wait for another's reply, and the bounds on memory.
import t from 'tap';
import { connect, digest, isPending, KiB, MiB, noise, outcome, range, until } from '../support/index.mjs';
import { replyWith, startCache, statusOf } from './support.mjs';

const { server, journal, get, calls } = await startCache(t, { cache: { itemBytes: 24 * MiB } });

/** Resolves once the loop has read them all, with their clients. */
async function crowd(t, target, headersOf) {
  const clients = await Promise.all(range(10).map(() => connect(t, server)));
  await Promise.all(clients.map((client, index) => client.send(target, { headers: headersOf(index) })));
  await get('/later');
  return clients;
}

async function lead(t, target, headers) {
  const client = await connect(t, server);
  await client.send(target, { headers });
  await journal.seen('call', { url: target });
  return client;
}

const repliesOf = (clients) => Promise.all(clients.map((client) => client.reply()));

t.test('a crowd costs one call', async (t) => {
  const leader = await lead(t, '/one', replyWith('max-age=600', { gate: 'one' }));
  const clients = await crowd(t, '/one', () => ({}));
  clients.pop().reset();
  journal.open('one');
  const { text } = await leader.reply();
  for (const reply of await repliesOf(clients)) t.same([reply.text, statusOf(reply)], [text, 'fwd=miss; collapsed']);
  t.equal(calls('/one'), 1);
});

t.test('after a reply that is not shareable, all go on in parallel', async (t) => {
  await lead(t, '/own', replyWith('private', { gate: 'own', streamed: true, sizeBytes: 1, pauseAt: 'all' }));
  const clients = await crowd(t, '/own', (index) => replyWith('private', { gate: 'all', text: `${index}` }));
  t.equal(calls('/own'), 1);
  journal.open('own');
  await until(() => calls('/own') === 11);
  await crowd(t, '/own', () => replyWith('private', { gate: 'all' }));
  await until(() => calls('/own') === 21, 'the next crowd not to wait');
  journal.open('all');
  t.same(
    (await repliesOf(clients)).map(({ text }) => Number(text)),
    range(10),
  );
});

t.test('requests with credentials go on in parallel after a reply that is not for them', async (t) => {
  await lead(t, '/login', replyWith('max-age=600', { gate: 'login' }));
  const clients = await crowd(t, '/login', (index) => ({
    ...replyWith('max-age=600', { gate: 'users' }),
    Cookie: index,
  }));
  journal.open('login');
  await until(() => calls('/login') === 11);
  journal.open('users');
  t.equal(new Set((await repliesOf(clients)).map(({ text }) => text)).size, 10);
});

t.test('a crowd costs one call for each variant', async (t) => {
  const headersOf = (index) => ({
    ...replyWith('max-age=600', { gate: 'vary', text: `${index % 3}`, headers: { Vary: 'X-A' } }),
    'X-A': index % 3,
  });
  const clients = await crowd(t, '/vary', headersOf);
  journal.open('vary');
  t.same(
    (await repliesOf(clients)).map(({ text }) => Number(text)),
    range(10).map((index) => index % 3),
  );
  t.equal(calls('/vary'), 3);
});

t.test('a first client that leaves, or does not read, holds up nobody', async (t) => {
  const headers = replyWith('max-age=600', { gate: 'gone', streamed: true, sizeBytes: 100 * KiB });
  const leaver = await lead(t, '/gone', headers);
  const clients = await crowd(t, '/gone', () => headers);
  leaver.reset();
  await get('/later');
  journal.open('gone');
  for (const { body } of await repliesOf(clients)) t.equal(body.length, 100 * KiB);
  t.equal(calls('/gone'), 2);

  const idler = await lead(t, '/idle', replyWith('max-age=600', { gate: 'idle', streamed: true, sizeBytes: 20 * MiB }));
  idler.socket.pause();
  journal.open('idle');
  t.equal(digest((await get('/idle')).body), digest(noise(20 * MiB, 'body')));
  t.equal(calls('/idle'), 1);
});

t.test('a reply that is cut is never stored', async (t) => {
  const leader = await lead(t, '/cut', replyWith('max-age=600', { streamed: true, sizeBytes: KiB, cutAt: 'cut' }));
  const waiter = get('/cut', replyWith('max-age=600', { text: 'whole' }));
  t.ok(await isPending(waiter));
  journal.open('cut');
  t.same([await outcome(leader.reply()), (await waiter).text], ['closed', 'whole']);
});

t.test('memory is bounded, and a scan leaves what is hot', async (t) => {
  const { server, get, metric } = await startCache(t, { cache: { sizeBytes: MiB, itemBytes: 64 * KiB } });
  for (const streamed of [false, true]) {
    const large = replyWith('max-age=600', { sizeBytes: MiB, streamed });
    t.equal(digest((await get('/large', large)).body), digest(noise(MiB, 'body')));
    t.equal(await metric('cache_bytes'), 0, 'a larger reply streams past');
  }
  const headers = replyWith('max-age=600', { sizeBytes: 16 * KiB });
  for (const index of [...range(10), ...range(10)]) await get(`/hot/${index}`, headers);
  const client = await connect(t, server);
  for (const index of range(300)) await client.request(`/scan/${index}`, { headers });
  const bytes = await metric('cache_bytes');
  t.ok(bytes > 0.9 * MiB && bytes <= MiB, `${bytes} bytes`);
  for (const index of range(10)) t.equal(statusOf(await get(`/hot/${index}`)), 'hit');
  t.same([await metric('cache_hits_total'), await metric('cache_misses_total')], [20, 312]);
});
