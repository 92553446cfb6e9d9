// What a job carries to a node and back.
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { connect, digest, KiB, MiB, noise, outcome, plateau, request, scratch, until } from '../support/index.mjs';
import { skip, startBroker, startSystem, watch } from './support.mjs';

t.test('a front and a node', { skip }, async (t) => {
  const broker = await startBroker(t, 'max_payload: 64KB');
  const { server, journal, addNode } = await startSystem(t, broker.url);
  const node = await addNode('node', { admin: { port: 0 } });
  const text = async (target, options) => (await request(server, target, options)).text;

  t.test('the stage runs on the node, and the stages that it uses where the front has them', async (t) => {
    for (const way of ['call', 'forward']) {
      t.equal(await text(`/${way}/name`), 'node', way);
      t.equal(await text(`/${way}/callHome`), 'node and front', way);
      t.equal(await text(`/${way}/forwardHome`), 'front', way);
    }
    t.match(server.stats().stages, { work: { completed: 6, workers: 1 }, home: { completed: 4 } });
    t.match(await (await fetch(`${node.adminUrl}/stats`)).json(), { stages: { work: { completed: 6, workers: 1 } } });
  });

  t.test("payloads up to limits.bodyBytes, far past the broker's limit", async (t) => {
    const body = noise(32 * MiB);
    t.equal(await text('/digest', { body }), digest(body));
    t.equal(digest((await request(server, `/call/large?bytes=${body.length}`)).body), digest(body));
  });

  t.test('every size around the limit of the broker', async (t) => {
    for (let size = 64 * KiB - 500; size < 64 * KiB + 20; size += 13) {
      const body = noise(size);
      const headers = { traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01` };
      if ((await text('/digest', { body, headers })) !== digest(body)) t.fail(`${size} bytes`);
    }
    t.pass('all arrive');
  });

  t.test('replies: large, streamed, a file, a range, HEAD', async (t) => {
    const body = noise(3 * MiB + 1);
    const file = path.join(scratch(t, { 'a.bin': body }), 'a.bin');
    const client = await connect(t, server);
    for (const action of ['large', 'stream', 'file']) {
      const target = `/forward/${action}?bytes=${body.length}&file=${file}`;
      const head = await client.request(target, { method: 'HEAD' });
      t.same([head.status, head.headers['content-length']], [200, action === 'stream' ? undefined : `${body.length}`]);
      t.equal(digest((await client.request(target)).body), digest(body), action);
    }
    const part = await request(server, `/forward/file?file=${file}`, { headers: { Range: 'bytes=100000-199999' } });
    t.same([part.status, digest(part.body)], [206, digest(body.subarray(100_000, 200_000))]);
    const headers = { 'If-None-Match': part.headers.etag };
    t.has(await request(server, `/forward/file?file=${file}`, { headers }), { status: 304, text: '' });
    for (const none of [`${file}.missing`, path.dirname(file), '/dev/null', 'a%00b']) {
      t.has(await request(server, `/forward/file?file=${none}`), { status: 404, text: 'Not Found' }, none);
    }
  });

  t.test('and trailers', async (t) => {
    const client = await connect(t, server);
    client.send('/forward/trailed', { headers: { Connection: 'close' } });
    t.match(String(await client.rest()), /\r\nabc\r\n0\r\nX-Sum: 6\r\n\r\n$/);
  });

  t.test('a stream goes no faster than its client reads, and ends when that leaves', async (t) => {
    const client = await connect(t, server);
    client.socket.pause();
    client.send('/forward/endless');
    await journal.seen('yielded');
    const pieces = await plateau(() => journal.all('yielded').length, 500);
    t.ok(pieces * 256 * KiB < 32 * MiB, `${pieces} pieces`);
    client.reset();
    t.ok(await journal.seen('stream ended'));
  });

  t.test('a stream that fails is cut off', async (t) => {
    const client = await connect(t, server);
    const pending = outcome(client.request('/forward/broken'));
    await until(() => client.socket.bytesRead > 0);
    journal.open('break');
    t.equal(await pending, 'closed');
  });

  t.test('a client that leaves cancels its job, and the calls which that has made', async (t) => {
    for (const [id, target] of Object.entries({ left: '/call/wait?id=left', home: '/call/waitAtHome' })) {
      const client = await connect(t, server);
      client.send(target);
      await journal.seen('waiting', { id });
      client.reset();
      t.ok(await journal.seen('aborted', { id }), target);
      journal.open(id);
    }
  });

  t.test('a job that has not begun is dropped when its client leaves', async (t) => {
    const inStage = () => server.stats().workers.find(({ stage }) => stage === 'work').inFlight;
    await until(() => inStage() === 0);
    const first = request(server, '/call/block?id=first');
    await journal.seen('ran', { id: 'first' });
    const client = await connect(t, server);
    client.send('/forward/name?id=dropped');
    await until(() => inStage() === 2);
    client.reset();
    await until(() => inStage() === 1);
    journal.open('first');
    t.equal((await first).text, 'node');
    t.equal(await text('/call/name?id=later'), 'node');
    t.same(journal.all('ran', { id: 'dropped' }), []);
  });

  t.test('traceparent reaches the stage, and is a header of the message', async (t) => {
    const seen = await watch(t, broker.url, 'pentaloop.relay.>');
    const traceparent = '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01';
    t.equal(await text('/call/trace', { headers: { traceparent } }), traceparent);
    const offer = await until(() => seen.find(({ headers }) => headers));
    t.equal(offer.headers.get('traceparent'), traceparent);
  });

  t.test("a node's worker that dies fails its job at once, and is replaced", async (t) => {
    t.match((await request(server, '/catch/exit')).json, { code: 'ERR_WORKER_DIED', message: 'work' });
    t.equal(await text('/call/name'), 'node');
    t.equal((await request(server, '/forward/exit')).status, 500);
    t.equal(await text('/call/name'), 'node');
  });

  t.test('a node reports its stalls', async (t) => {
    await text('/call/busy?ms=400');
    t.ok(await node.logged(/work[^]*app\.mjs:\d+/));
    const metrics = async () => (await fetch(`${node.adminUrl}/metrics`)).text();
    t.ok(await until(async () => /stage_stalls_total\{stage="work"\} [1-9]/.test(await metrics())));
  });

  t.test('closing the front ends an event stream from a node, and lets another stream finish', async (t) => {
    const before = journal.all('stream ended').length;
    const client = await connect(t, server);
    const pending = client.request('/forward/events');
    await until(() => client.socket.bytesRead > 0);
    const other = await connect(t, server);
    other.send('/forward/rows');
    const head = await other.head();
    const closing = server.close({ graceMs: 60_000 });
    t.match((await pending).text, /^(data: first\n\n)?$/);
    t.ok(await until(() => journal.all('stream ended').length > before));
    journal.open('rows');
    t.equal(String(await other.body(head)), 'first last');
    await closing;
  });
});

t.test('broker.timeoutMs', { skip }, async (t) => {
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url, {
    broker: { timeoutMs: 1000 },
  });
  await addNode('node');
  const [caught, forwarded] = await Promise.all(
    ['/catch/wait?id=a', '/forward/wait?id=b'].map((url) => request(server, url)),
  );
  t.match(caught.json, { code: 'ERR_STAGE_TIMEOUT', message: 'broker.timeoutMs' });
  t.equal(forwarded.status, 504);
  t.ok(await journal.seen('aborted', { id: 'a' }), 'the job is cancelled');
});

t.test("the front compresses a node's replies", { skip }, async (t) => {
  const { server, addNode } = await startSystem(t, (await startBroker(t)).url, { compress: true });
  await addNode('node');
  for (const bytes of [4 * KiB, 128 * KiB, 2 * MiB]) {
    const reply = await request(server, `/forward/text?bytes=${bytes}`, { headers: { 'Accept-Encoding': 'gzip' } });
    t.equal(digest(gunzipSync(reply.body)), digest('text'.repeat(bytes / 4)), `${bytes} bytes`);
  }
});
