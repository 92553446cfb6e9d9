// A broker that lets a client in, and then denies it a subject.
import t from 'tap';
import { request, until } from '../support/index.mjs';
import { app, skip, spawnNode, startBroker, startSystem } from './support.mjs';

/** `users` has the permissions of each. */
function configOf(users) {
  const list = Object.entries(users).map(([user, permissions]) => ({ user, password: 'word', permissions }));
  return `authorization ${JSON.stringify({ users: list }, null, 1)}`;
}

const denying = (action, subject) => ({ [action]: { deny: [subject] } });
const as = (user, { url }) => ({ broker: { url, user, pass: 'word' } });

t.test('the start fails, and names the permission', { skip }, async (t) => {
  const cases = [
    ['node', 'subscribe', 'pentaloop.stage.work'],
    ['node', 'subscribe', 'pentaloop.relay.>'],
    ['node', 'publish', 'pentaloop.relay.>'],
    ['front', 'publish', 'pentaloop.stage.work'],
    ['front', 'subscribe', 'pentaloop.relay.>'],
    ['front', 'publish', 'pentaloop.relay.>'],
  ];
  const users = cases.map(([, action, subject], n) => [`user${n}`, denying(action, subject)]);
  const broker = await startBroker(t, configOf(Object.fromEntries(users)));
  for (const [n, [side, action, subject]] of cases.entries()) {
    const [options, message] = [as(`user${n}`, broker), `No permission to ${action} to "${subject}"`];
    if (side === 'front') {
      await t.rejects(startSystem(t, broker.url, options), { code: 'ERR_BROKER', message }, `front: ${message}`);
    } else {
      const ended = await spawnNode(t, app, ['work'], { ...options, data: {} }).exit();
      t.match(ended, { code: 1, stdout: /^$/, stderr: message }, `node: ${message}`);
    }
  }
});

t.test('a node that is denied later is not ready, until it is permitted again', { skip }, async (t) => {
  const permitted = configOf({ front: {}, node: {} });
  const broker = await startBroker(t, permitted);
  const { server, addNode } = await startSystem(t, broker.url, as('front', broker));
  const node = await addNode('node', { ...as('node', broker), admin: { port: 0 } });
  const ready = async () => (await fetch(`${node.adminUrl}/readyz`)).ok;
  t.equal((await request(server, '/call/name')).text, 'node');
  broker.reload(configOf({ front: {}, node: denying('subscribe', 'pentaloop.stage.work') }));
  await node.logged(/No permission to subscribe/);
  await until(async () => !(await ready()), 'the node to say so');
  t.equal((await request(server, '/call/name')).status, 503);
  broker.reload(permitted);
  await until(ready, 'the node to be ready');
  t.equal((await request(server, '/call/name')).text, 'node');
});
