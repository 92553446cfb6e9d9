import t from 'tap';
import { appFile, connect, digest, eachServer, madeApp, MiB, noise, range, sleep } from '../support/index.mjs';
import { eachModel, start } from '../support/index.mjs';
import { tcpApp } from './apps/index.mjs';
import { ask, greeted, lines } from './tcp-client.mjs';

t.test('a connection with state', (t) =>
  eachServer(t, madeApp(t, tcpApp), {}, (t, { server, journal }) => {
    t.test('the server can speak first', async (t) => {
      t.equal(await (await connect(t, server)).line(), 'welcome');
    });

    t.test('each message is awaited before the next', async (t) => {
      const client = await greeted(t, server);
      client.write('sleep 30\nquiet\necho crlf\r\naddress\nforward a\ncall b\necho last\n');
      t.same(await lines(client, 6), ['slept', 'crlf', '127.0.0.1', 'A', 'called B', 'last']);
    });

    t.test('it keeps its own data and its worker', async (t) => {
      const clients = [await greeted(t, server), await greeted(t, server)];
      for (const client of clients) client.write('count\nworker\n'.repeat(200));
      for (const client of clients) {
        const got = await lines(client, 400);
        t.same(
          got,
          range(200).flatMap((n) => [`${n + 1}`, got[1]]),
        );
      }
    });

    t.test('send, write and the result leave in order', async (t) => {
      const client = await greeted(t, server);
      client.write('several\n');
      t.same(await lines(client, 4), ['framed', 'as is', 'returned', 'unasked']);
    });

    t.test('one 10 MB write, then end(): all of it, then a FIN', async (t) => {
      const client = await greeted(t, server);
      client.write(`bulk ${10 * MiB}\n`);
      t.equal(digest(await client.rest()), digest(noise(10 * MiB)));
      t.equal(client.error, undefined);
    });

    t.test('end() sends its data as it is, and nothing later', async (t) => {
      const client = await greeted(t, server, 'bye');
      client.write('bye\n');
      t.equal(await client.closed(), 'bye');
      t.equal((await journal.seen('closed', { id: 'bye' })).failed, false);
    });

    t.test("after the peer's FIN, its messages are still answered", async (t) => {
      const client = await greeted(t, server, 'fin');
      client.end('sleep 30\necho last\n');
      t.equal(await client.closed(), 'slept\nlast\n');
      t.equal((await journal.seen('closed', { id: 'fin' })).failed, false);
    });

    t.test('pause holds back even the messages that have arrived', async (t) => {
      const client = await greeted(t, server);
      t.equal(await ask(client, 'pause paused\necho one'), 'paused');
      client.write('echo two\n');
      await sleep(60);
      t.equal(client.unreadBytes, 0);
      journal.open('paused');
      t.same(await lines(client, 2), ['one', 'two']);
    });

    t.test('close is told why, and only that connection ends', async (t) => {
      const bystander = await greeted(t, server);
      for (const id of ['destroy', 'throw']) {
        const client = await greeted(t, server, id);
        client.write(`${id}\necho late\n`);
        t.equal(await client.closed(), '', id);
        t.equal((await journal.seen('closed', { id })).code, 'E_MINE', id);
      }
      (await greeted(t, server, 'reset')).reset();
      t.equal((await journal.seen('closed', { id: 'reset' })).code, 'ECONNRESET');
      t.equal(await ask(bystander, 'echo fine'), 'fine');
      for (const id of ['bye', 'fin', 'destroy', 'throw', 'reset'])
        t.equal(journal.all('closed', { id }).length, 1, id);
      t.equal(server.stats().restarts, 0);
    });

    t.test('a call made after the reply does not depend on the client', async (t) => {
      for (const leave of ['end', 'reset']) {
        const id = `after-${leave}`;
        const client = await greeted(t, server, id);
        t.equal(await ask(client, `later ${id}`), 'promised');
        client[leave]();
        await journal.seen('closed', { id });
        journal.open(id);
        t.equal((await journal.seen('called', { id })).result, id.toUpperCase(), leave);
      }
    });

    t.test('closing the server lets a message finish', async (t) => {
      const client = await greeted(t, server, 'last');
      client.write('hold last\n');
      await journal.seen('held', { id: 'last' });
      const closing = server.close({ graceMs: 5000 });
      await sleep(30);
      journal.open('last');
      t.equal(await client.line(), 'released');
      client.end();
      await closing;
      t.equal(journal.all('closed', { id: 'last' }).length, 1);
    });
  }),
);

t.test("defining end keeps the write side open after the peer's FIN", (t) =>
  eachServer(t, madeApp(t, tcpApp, '{ halfOpen: true }'), {}, async (t, { server }) => {
    const client = await greeted(t, server);
    client.end('count\nsleep 10\ncount\n');
    t.equal(await client.closed(), '1\nslept\n2\ntotal 2\n');
  }),
);

t.test('a stateless connection keeps its order', (t) =>
  eachServer(t, madeApp(t, tcpApp, '{ stateless: true }'), {}, async (t, { server }) => {
    const clients = await Promise.all(range(3).map(() => connect(t, server)));
    const exchanges = range(300).map((n) => (n % 50 === 0 ? ['sleep 3', 'slept'] : [`echo ${n}`, `${n}`]));
    const column = (index) => exchanges.map((exchange) => `${exchange[index]}\n`).join('');
    for (const client of clients) client.end(column(0));
    for (const client of clients) t.equal(await client.closed(), column(1));
  }),
);

t.test('a stateless connection that has ended handles no more messages', (t) =>
  eachModel(t, async (t, { options }) => {
    const app = appFile(
      t,
      `const seen = [];
      function message(line, conn) {
        if (String(line) === 'seen') return seen.join();
        seen.push(String(line));
        if (String(line) === 'quit') conn.end();
      }
      export default { tcp: { framing: 'line', stateless: true, message } };`,
    );
    const server = await start(t, app, { ...options, workers: 1 });
    const client = await connect(t, server);
    client.write('quit\nafter\n');
    await client.closed();
    t.equal(await ask(await connect(t, server), 'seen'), 'quit');
  }),
);
