import t from 'tap';
import { lines } from '../conformance/tcp-client.mjs';
import { connect, eachModel, encodeRequest, madeApp, start, underModels } from '../support/index.mjs';
import { open } from '../websocket/client.mjs';

const url = new URL('./apps/contexts.mjs', import.meta.url);
const nobody = (count) => Array(count).fill('nobody');

/** With one worker, so that clients meet. */
function serve(t, name, { options }) {
  return start(t, madeApp(t, url, `'${name}'`), { ...options, ...(options.workers && { workers: 1 }) });
}

/** Clients come one after another, and each sends several requests at once, which makes a batch. */
async function found(t, server, target) {
  const users = [];
  for (let i = 0; i < 3; i++) {
    const client = await connect(t, server);
    client.write(Buffer.concat([0, 1, 2].map(() => Buffer.from(encodeRequest(target)))));
    for (let j = 0; j < 3; j++) users.push((await client.reply()).text);
    client.destroy();
  }
  return users;
}

const targets = {
  routes: ['/sync', '/async', '/later', '/error', '/stream', '/subscription'],
  stages: ['/forward', '/call'],
};
await t.test("no request finds another's store", (t) =>
  eachModel(t, async (t, variant) => {
    for (const [name, list] of Object.entries(targets)) {
      const server = await serve(t, name, variant);
      for (const target of list) t.same(await found(t, server, target), nobody(9), target);
    }
  }),
);

await t.test('nor does any other handler', (t) =>
  underModels(t, ['sped', 'amped'], async (t, variant) => {
    for (const name of ['before', 'listener', 'fetch', 'hook']) {
      t.same(await found(t, await serve(t, name, variant), '/'), nobody(9), name);
    }

    const sockets = await serve(t, 'websocket', variant);
    for (let i = 0; i < 2; i++) {
      const ws = await open(t, sockets);
      for (const message of 'ab') ws.send(message);
      t.same(await ws.take(3), nobody(3), 'WebSocket');
    }

    const tcp = await serve(t, 'tcp', variant);
    const [first, second] = [await connect(t, tcp), await connect(t, tcp)];
    first.write('a\npause\nb\n');
    t.same(await lines(first, 3), nobody(3), 'TCP');
    second.write('resume\n');
    t.same(await lines(second, 2), nobody(2));
    t.equal(await first.line(), 'nobody', "a message that another client's handler has released");
  }),
);
