import t from 'tap';
import {
  concat,
  connect,
  digest,
  eachServer,
  encodeRequest,
  MiB,
  noise,
  range,
  sleep,
  until,
} from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

eachServer(t, httpApp, {}, (t, { server, journal }) => {
  t.test("pipelined replies keep their order, the loop's own included", async (t) => {
    const client = await connect(t, server);
    client.write(
      concat(['/sleep?ms=50', '/fixed', '/say/b', '/reply/generator', '/fixed'].map((url) => encodeRequest(url))),
    );
    for (const text of ['slept', 'fixed', 'b', 'one twö three', 'fixed']) t.equal((await client.reply()).text, text);
  });

  t.test('thousands of pipelined requests, then a FIN', async (t) => {
    const client = await connect(t, server);
    const words = range(3000).map((n) => (n % 7 === 0 ? 'fixed' : `n${n}`));
    client.end(concat(words.map((word) => encodeRequest(word === 'fixed' ? '/fixed' : `/say/${word}`))));
    const got = [];
    while (got.length < words.length) got.push((await client.reply()).text);
    t.equal(got.join(), words.join());
    t.equal(await client.closed(), '');
  });

  t.test('Connection: close', async (t) => {
    for (const [target, headers] of [
      ['/', { Connection: 'close' }],
      ['/fixed', { Connection: 'TE, Close' }],
      ['/reply/closing'],
    ]) {
      const client = await connect(t, server);
      t.same((await client.request(target, { headers })).all('connection'), ['close'], target);
      t.equal(await client.closed(), '');
      client.destroy();
    }
  });

  t.test('nothing runs after a request that asks to close', async (t) => {
    const client = await connect(t, server);
    client.write(
      concat(encodeRequest('/sleep?ms=20', { headers: { Connection: 'close' } }), encodeRequest('/noted?id=x')),
    );
    t.equal((await client.reply()).text, 'slept');
    t.equal(await client.closed(), '');
    t.same(journal.all('ran', { id: 'x' }), []);
  });

  t.test('HTTP/1.0 closes, and needs no Host', async (t) => {
    for (const [target, text] of [
      ['/', 'hello'],
      ['/fixed', 'fixed'],
      ['/reply/generator', 'one twö three'],
    ]) {
      const client = await connect(t, server);
      client.write(`GET ${target} HTTP/1.0\r\n\r\n`);
      const reply = await client.reply();
      t.same([reply.text, reply.all('transfer-encoding')], [text, []]);
      t.equal(await client.closed(), '');
      client.destroy();
    }
  });

  t.test('HTTP/1.0 stays open if it asks, until a reply of unknown length', async (t) => {
    const client = await connect(t, server);
    const options = { version: '1.0', headers: { Connection: 'Keep-Alive' } };
    for (const target of ['/', '/fixed', '/'])
      t.match((await client.request(target, options)).headers.connection, /^keep-alive$/i);
    t.equal((await client.request('/reply/generator', options)).text, 'one twö three');
    t.ok(client.ended);
  });

  t.test('after a FIN, the whole of 8 MiB and then a close', async (t) => {
    const client = await connect(t, server);
    client.end(encodeRequest(`/noise?bytes=${8 * MiB}`));
    t.equal(digest((await client.reply()).body), digest(noise(8 * MiB)));
    t.equal(await client.closed(), '');
    t.equal(client.error, undefined);
  });

  t.test('the signal stays quiet for a normal request, and for a FIN', async (t) => {
    const client = await connect(t, server);
    journal.open('normal');
    t.equal((await client.request('/held?id=normal')).text, 'released');
    client.end(encodeRequest('/held?id=fin'));
    await journal.seen('held', { id: 'fin' });
    await sleep(50);
    journal.open('fin');
    t.equal((await client.reply()).text, 'released');
    t.equal(await client.closed(), '');
    await sleep(30);
    t.same(journal.all('aborted'), []);
  });

  t.test('a reset aborts the signal, and the late reply reaches nobody else', async (t) => {
    const gone = await connect(t, server);
    gone.send('/held?id=reset');
    await journal.seen('held', { id: 'reset' });
    gone.reset();
    await journal.seen('aborted', { id: 'reset' });
    const next = await connect(t, server);
    t.equal((await next.request('/say/first')).text, 'first');
    journal.open('reset');
    t.equal((await next.request('/sleep?ms=50')).text, 'slept');
    t.equal(next.unreadBytes, 0);
  });

  t.test('clients that leave at any moment leave nothing behind', async (t) => {
    for (const text of ['', 'GET / HT', 'POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nabc']) {
      for (const leave of ['destroy', 'reset']) {
        const client = await connect(t, server);
        await client.write(text);
        client[leave]();
      }
    }
    await t.resolves(until(() => server.stats().connections === 0));
    t.equal(server.stats().restarts, 0);
  });
});
