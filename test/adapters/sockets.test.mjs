import t from 'tap';
import { ask, session } from '../http2/support.mjs';
import { concat, connect, eachModel, encodeRequest, Journal, outcome, request } from '../support/index.mjs';
import { start, until } from '../support/index.mjs';

const app = new URL('./apps/sockets.mjs', import.meta.url);
const journal = new Journal(t);
process.env.SOCKETS_JOURNAL = journal.dir;
t.capture(console, 'error');

/** What the workers note of a connection from now on. A port may have been used before. */
function notesOf({ localPort: port }, since) {
  return (event) =>
    journal
      .all()
      .slice(since)
      .filter((note) => note.event === event && note.port === port);
}

async function open(t, server) {
  const since = journal.all().length;
  const client = await connect(t, server);
  return Object.assign(client, { notes: notesOf(client.socket, since) });
}

const workersOf = (notes) => notes.map(({ worker }) => worker).sort();
const allClosed = (notes) =>
  until(() => String(workersOf(notes('close'))) === String(workersOf(notes('connection'))), 'the sockets to close');

/** Each worker has counted the requests that it has seen, on its one socket. */
function checkCounts(t, replies, notes) {
  const counts = {};
  for (const { worker, count } of replies) (counts[worker] ??= []).push(count);
  for (const seen of Object.values(counts))
    t.same(
      seen.sort((a, b) => a - b),
      seen.map((_, index) => index + 1),
    );
  const workers = workersOf(notes('connection'));
  t.same(workers, [...new Set([...workers, ...Object.keys(counts)])], 'one event in each');
  t.same(notes('close'), []);
}

eachModel(t, async (t, { name, options, model }) => {
  const server = await start(t, app, { ...options, ...(model === 'mp' && { workers: 8 }), http2: true });

  await t.test('a socket lasts from before the first request until the client leaves', async (t) => {
    const client = await open(t, server);
    await until(() => client.notes('connection').length > 0);
    const replies = [];
    for (let i = 0; i < 4; i++) replies.push((await client.request('/count')).json);
    client.write(concat(Array(4).fill(encodeRequest('/count'))));
    for (let i = 0; i < 4; i++) replies.push((await client.reply()).json);
    checkCounts(t, replies, client.notes);
    client.destroy();
    await allClosed(client.notes);
  });

  await t.test('the sockets of HTTP/2 streams are used again, and end with the connection', async (t) => {
    const since = journal.all().length;
    const client = await session(t, server);
    const notes = notesOf(client.socket, since);
    const cancelled = client.request({ ':path': `/wait/never-${name}` }).on('error', () => {});
    await journal.seen('waiting', { gate: `never-${name}` });
    cancelled.close(8);
    const counts = [];
    for (let i = 0; i < 12; i++) counts.push(JSON.parse((await ask(client, '/count')).text).count);
    t.ok(Math.max(...counts) > 1);
    client.destroy();
    await allClosed(notes);
  });

  await t.test('destroy() closes the connection, after a reply that has ended', async (t) => {
    const client = await open(t, server);
    t.equal((await client.request('/last')).text, 'last');
    t.equal(await client.closed(), '');
    await allClosed(client.notes);
  });

  await t.test("Fastify's handler answers a bad head, after the replies before it", async (t) => {
    const client = await open(t, server);
    client.end(concat(encodeRequest(`/wait/${name}`), 'GET / HTTP/1.1\r\nHost: a\r\nA b: c\r\n\r\n'));
    await journal.seen('waiting', { gate: name });
    journal.open(name);
    t.equal((await client.reply()).text, 'waited');
    t.has(await client.reply(), { status: 400, json: { message: 'Client Error' } });
    t.equal(await client.closed(), '');
    t.has(await until(() => client.notes('clientError')[0]), { code: 'HPE_INVALID_HEADER_TOKEN' });
    await allClosed(client.notes);
  });

  await t.test('and a bad body', async (t) => {
    const client = await open(t, server);
    const headers = { 'Content-Type': 'text/plain', 'Transfer-Encoding': 'chunked' };
    client.write(concat(encodeRequest('/body', { method: 'PUT', headers }), 'x\r\n'));
    t.has(await client.reply(), { status: 400, json: { message: 'Client Error' } });
    t.equal(await client.closed(), '');
  });

  await t.test('checkExpectation', async (t) => {
    const reply = await request(server, '/', { headers: { Expect: 'much' }, body: 'body' });
    t.has(reply, { status: 200, headers: { met: 'much' }, text: 'body' });
  });

  await t.test('every socket of a connection that is upgraded closes with it', async (t) => {
    const client = await open(t, server);
    await client.request('/count');
    client.send('/', { headers: { Connection: 'Upgrade', Upgrade: 'other' } });
    t.equal((await client.head()).status, 101);
    client.reset();
    await allClosed(client.notes);
  });

  // One of each way to a worker: on the loop's thread, from another, and from several loops.
  if (!['sped', 'amped', 'auto'].includes(name)) return;

  await t.test('a connection outlasts the sockets that a reload closes', async (t) => {
    const client = await open(t, server);
    await client.request('/count');
    await server.reload();
    await until(() => client.notes('close').length > 0);
    t.equal((await client.request('/count')).json.count, 1);
    client.destroy();
    await allClosed(client.notes);
  });

  if (name !== 'amped') return;

  await t.test('and those of a worker that dies', async (t) => {
    const client = await open(t, server);
    t.equal(await outcome(client.request('/exit')), 500);
    const { worker, count } = (await client.request('/count')).json;
    t.equal(count, 1);
    client.destroy();
    await until(() => workersOf(client.notes('close')).includes(worker));
  });
});
