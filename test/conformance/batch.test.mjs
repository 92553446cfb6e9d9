import t from 'tap';
import { connect, encodeRequest, madeApp, startProbed, underModels, until } from '../support/index.mjs';
import { ask } from './tcp-client.mjs';

const url = new URL('./apps/batch.mjs', import.meta.url);

/** The replies of the first 21 jobs must arrive while the 23rd holds the thread. */
async function check(t, journal, name, { hold, clients, send }) {
  const held = hold();
  await journal.seen(`held-${name}`);
  let count = 0;
  const replies = clients.map((client) => send(client).then(() => count++));
  journal.open(`sent-${name}`);
  await t.resolves(
    until(() => count >= 21, 'the finished replies'),
    name,
  );
  journal.open(`seen-${name}`);
  await Promise.all([held, ...replies]);
}

async function warmed(t, server, send) {
  const clients = await Promise.all(Array.from({ length: 36 }, () => connect(t, server)));
  // Cold code is slow enough to end a batch by itself.
  for (let i = 0; i < 30; i++) await Promise.all(clients.map(send));
  return clients;
}

await t.test('a finished reply waits for one more handler at most', (t) =>
  underModels(t, ['sped', 'symped', 'amped'], async (t, { options }) => {
    const single = { ...options, ...(options.workers && { workers: 1 }) };
    // Without a listener, a batch goes on from the microtask in which a handler has ended.
    for (const [app, ...names] of [
      ['http', 'sync', 'async', 'awaited', 'listener'],
      ['routes', 'async', 'awaited'],
    ]) {
      const http = await startProbed(t, madeApp(t, url, `'${app}'`), single);
      const [holder, ...clients] = await warmed(t, http.server, (client) => client.request(`/${names[0]}`));
      for (const name of names) {
        const hold = () => holder.request(`/hold/${name}`);
        await check(t, http.journal, name, { hold, clients, send: (client) => client.request(`/${name}`) });
      }
    }

    const tcp = await startProbed(t, madeApp(t, url, "'tcp'"), single);
    const send = (client) => ask(client, 'work');
    const [first, ...rest] = await warmed(t, tcp.server, send);
    await check(t, tcp.journal, 'tcp', { hold: () => ask(first, 'hold'), clients: rest, send });
  }),
);

await t.test('an async handler does not find the context of the one before it', (t) =>
  underModels(t, ['sped', 'symped'], async (t, { options }) => {
    const { server } = await startProbed(t, madeApp(t, url, "'routes'"), options);
    const client = await connect(t, server);
    for (const path of ['/run', '/enter']) {
      const texts = new Set();
      for (let count = 0; count < 300; count++) client.write(encodeRequest(path));
      for (let count = 0; count < 300; count++) texts.add((await client.reply()).text);
      t.same([...texts], ['nothing'], path);
    }
  }),
);
