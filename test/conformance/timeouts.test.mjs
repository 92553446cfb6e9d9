import t from 'tap';
import { connect, eachServer, encodeRequest, overrides, sleep, until } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const { http2 } = overrides.options;
// Over HTTP/2, the test's own thread is also the gateway, and has more to do.
const ms = http2 ? 2500 : 1000;
const timeouts = { headMs: ms, bodyMs: ms, idleMs: ms, writeMs: ms };
const posting = (length) => ({ method: 'POST', headers: { 'Content-Length': length } });

// These mostly wait, so they run side by side.
t.jobs = 2;

eachServer(t, httpApp, { timeouts }, async (t, { server, journal }) => {
  const cases = {
    async 'half a head is a 408, however it trickles'(client) {
      client.write('GET / HTTP/1.1\r\nX-Slow: ');
      const trickle = setInterval(() => client.write('a'), ms / 10);
      const { status } = await client.reply().finally(() => clearInterval(trickle));
      return [
        [status, await client.closed()],
        [408, ''],
      ];
    },
    async 'a client that says nothing is closed'(client) {
      return [/^(HTTP\/1\.1 408 |$)/.test(await client.closed()), true];
    },
    async 'a stalled body is a 408'(client) {
      client.send('/read?id=stalled', posting(10));
      client.write('abc');
      const { status } = await client.reply();
      return [
        [status, (await journal.seen('read', { id: 'stalled' })).code],
        [408, 'ERR_BODY_TIMEOUT'],
      ];
    },
    async 'a slow body that keeps coming is served'(client) {
      client.send('/echo', posting(15));
      for (let left = 15; left > 0; left--) await sleep(ms / 10).then(() => client.write('a'));
      return [(await client.reply()).text, 'a'.repeat(15)];
    },
    async 'a body that waits for its handler is not timed'(client) {
      client.write(encodeRequest('/digest-held?id=patient', { body: Buffer.alloc(8 << 20) }));
      await journal.seen('held', { id: 'patient' });
      await sleep(2 * ms);
      journal.open('patient');
      return [(await client.reply()).status, 200];
    },
    async 'an idle connection is closed without a word, and not early'(client) {
      const since = performance.now();
      await client.request('/');
      return [
        [await client.closed(), performance.now() - since > 0.7 * ms],
        ['', true],
      ];
    },
    async 'a slow handler is not cut'(client) {
      return [(await client.request(`/sleep?ms=${2 * ms}`)).text, 'slept'];
    },
    async 'a quiet event stream is not cut'(client) {
      const reply = client.request('/events?id=quiet');
      await sleep(2 * ms).then(() => journal.open('quiet'));
      return [(await reply).text, 'data: first\n\ndata: last\n\n'];
    },
    async 'a client that reads nothing is dropped'(client) {
      client.socket.pause();
      client.send(`/stream?id=unread&bytes=${2 ** 40}`);
      return [(await journal.seen('finished', { id: 'unread' })).id, 'unread'];
    },
  };

  // Under mp this starts the processes, whose start would otherwise count against the cases' time.
  const warm = await Promise.all(Object.keys(cases).map(() => connect(t, server)));
  await Promise.all(warm.map((client) => client.request('/')));
  for (const client of warm) client.destroy();
  await until(() => server.stats().connections === 0);

  await Promise.all(
    Object.entries(cases).map(async ([name, run]) => {
      if (name in overrides.skips) return t.pass(name, { skip: overrides.skips[name] });
      await run(await connect(t, server)).then(
        ([found, wanted]) => t.strictSame(found, wanted, name),
        (error) => t.error(error, name),
      );
    }),
  );
  t.ok(await until(() => server.stats().timeouts >= (http2 ? 2 : 3)), 'they are counted');
});
