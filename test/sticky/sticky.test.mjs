import { once } from 'node:events';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { WebSocket } from 'ws';
import { ask, session } from '../http2/support.mjs';
import { concat, connect, encodeRequest, isPending, range, request, scratch, start } from '../support/index.mjs';
import { startCli, startProbed, total, underModels, until, withClient, within } from '../support/index.mjs';

const app = new URL('app.mjs', import.meta.url);
const takenOver = new URL('taken-over.mjs', import.meta.url);
const UPGRADE = { headers: { Connection: 'Upgrade', Upgrade: 'x' } };

const byHeader = (sid, target = '/') => [target, { headers: { 'session-id': sid } }];
const byCookie = (sid) => ['/', { headers: { cookie: `xsid=1; sid=${sid}; z=2` } }];
const byQuery = (sid) => [`/?xsid=1&sid=${sid}`, { headers: {} }];

const workersOf = (replies) => new Set(replies.map(({ worker }) => worker));

/** Asks for sessions until each of `count` workers has issued one. */
async function sessionsAt(count, server, target = '/issue') {
  const sessions = new Map();
  await until(async () => {
    const { json } = await request(server, target);
    return sessions.set(json.worker, json).size === count;
  }, `a session at each of ${count} workers`);
  return [...sessions.values()];
}

async function greetingOf(server, target, options) {
  const ws = new WebSocket(server.url.replace('http', 'ws') + target, options);
  const [[{ headers }]] = await within(Promise.all([once(ws, 'upgrade'), once(ws, 'open')]), 'a WebSocket');
  ws.send('who');
  const [answer] = await within(once(ws, 'message'), 'its answer');
  ws.terminate();
  return { ...JSON.parse(answer), issued: headers['session-id'] };
}

for (const [sticky, carry, variant] of [
  ['header:Session-Id', byHeader, 'amped'],
  ['cookie:sid', byCookie, 'amped-process'],
  ['query:sid', byQuery, 'seda'],
]) {
  t.test(sticky, (t) =>
    underModels(t, [variant], async (t, { options }) => {
      const { server } = await startProbed(t, app, { ...options, sticky, http2: true });
      const sessions = [];
      for (const target of ['/issue', '/issue/in-pieces', '/issue/by-stage']) {
        sessions.push(...(await sessionsAt(2, server, target)));
      }
      const expected = sessions.map(({ worker }) => ({ worker, known: true }));
      const asked = sessions.map(({ sid }) => carry(sid));
      // A reply that only speaks of a session does not move it.
      for (const { sid } of sessions) await request(server, `/mention/${sid}`);
      const answers = (get) => Promise.all(asked.map((args) => get(...args)));

      t.same(await answers(async (...args) => (await request(server, ...args)).json), expected, 'new connections');
      const multiplexed = await session(t, server);
      const overHttp2 = async (target, { headers }) => JSON.parse((await ask(multiplexed, target, headers)).text);
      t.same(await answers(overHttp2), expected, 'one connection of HTTP/2');
      const sockets = await answers((...args) => greetingOf(server, ...args));
      t.has(sockets, expected, 'WebSockets');

      const proxy = await connect(t, server);
      proxy.write(concat(...asked.map((args) => concat(encodeRequest('/'), encodeRequest(...args)))));
      for (const each of expected) {
        await proxy.reply();
        t.same((await proxy.reply()).json, each, 'pipelined, behind a request without a key');
      }

      const issuedOverHttp2 = await Promise.all(range(8).map(() => overHttp2('/issue', {})));
      const issuedInUpgrades = carry === byQuery ? [] : sockets.map(({ issued, worker }) => ({ sid: issued, worker }));
      for (const { sid, worker } of [...issuedOverHttp2, ...issuedInUpgrades].reverse()) {
        t.same((await proxy.request(...carry(sid))).json, { worker, known: true });
      }
      const chosen = await Promise.all(range(8).map(() => request(server, ...carry('chosen-by-the-client'))));
      t.equal(workersOf(chosen.map(({ json }) => json)).size, 1, 'a key that nobody issued has one worker too');
    }),
  );
}

t.test('when a worker is busy, dies or is reloaded', (t) =>
  underModels(t, ['amped'], async (t, { options }) => {
    const own = { sticky: 'header:session-id', http2: true, limits: { queue: 4 }, timeouts: { graceMs: 600_000 } };
    const { server, journal } = await startProbed(t, app, { ...options, ...own });
    const [ann, bob] = await sessionsAt(2, server);
    const visit = (who, target) => request(server, ...byHeader(who.sid, target));
    const figure = (name) => total(server.stats().workers, name);
    const queued = (count) => until(() => figure('inFlight') === 1 && figure('queued') === count, `${count} queued`);
    const blocking = async (who, gate, query = '') => {
      const reply = visit(who, `/block/${gate}${query}`);
      await journal.seen('blocked', { gate });
      await queued(0);
      return { reply };
    };

    await t.test('its clients wait for it, up to its queue, and the others do not', async (t) => {
      const { reply } = await blocking(ann, 'busy');
      const overHttp2 = ask(await session(t, server), '/', { 'session-id': ann.sid });
      const waiting = [overHttp2, ...range(3).map(() => visit(ann))];
      await queued(4);
      t.equal((await visit(ann)).status, 503);
      t.same((await visit(bob)).json, { worker: bob.worker, known: true });
      t.equal((await request(server, '/')).json.worker, bob.worker);
      t.ok(await isPending(Promise.race(waiting)));
      journal.open('busy');
      for (const { text } of await Promise.all([reply, ...waiting])) {
        t.same(JSON.parse(text), { worker: ann.worker, known: true });
      }
    });

    await t.test('the clients of a dead one get another for good, and no other client moves', async (t) => {
      const { reply } = await blocking(ann, 'death', '?die');
      const unstarted = visit(ann);
      await queued(1);
      journal.open('death');
      t.same([(await reply).status, (await unstarted).status], [500, 503]);
      const { json: moved } = await visit(ann);
      t.equal(moved.known, false);
      await sessionsAt(2, server);
      for (const round of range(4)) {
        t.same((await visit(ann)).json, moved, `round ${round}`);
        t.same((await visit(bob)).json, { worker: bob.worker, known: true });
      }
    });

    await t.test('after a reload a client has one new worker, whatever its old one still says', async (t) => {
      const late = visit(bob, '/renew/reload');
      await journal.seen('waiting');
      await server.reload();
      const { json: moved } = await visit(bob);
      t.equal(moved.known, false);
      journal.open('reload');
      t.equal((await late).json.worker, bob.worker);
      for (const round of range(4)) t.same((await visit(bob)).json, moved, `round ${round}`);
    });
  }),
);

t.test('an upgrade that node:http takes over goes to the worker of its key', async (t) => {
  const args = ['serve', fileURLToPath(takenOver), '--sticky', 'query:sid', '--workers', '2', '--port', '0'];
  const server = await startCli(t, [...args, '--host', '127.0.0.1']);
  t.equal(server.model, 'amped');
  const sessions = await sessionsAt(2, server);
  for (const { sid, worker } of sessions) {
    for (const before of sessions) {
      const { headers } = await withClient(server, async (client) => {
        await client.request(`/?sid=${before.sid}`);
        return client.request(`/?sid=${sid}`, UPGRADE);
      });
      t.equal(headers.worker, worker);
    }
  }
  t.notMatch(server.stderr, 'several copies');
});

t.test('a worker whose kept-alive connection was taken over ends without waiting for its grace', async (t) => {
  const server = await start(t, takenOver, { model: 'sped', timeouts: { graceMs: 600_000 } });
  await withClient(server, async (client) => {
    await client.request('/');
    t.equal((await client.request('/', UPGRADE)).status, 101);
  });
  await within(server.close(), 'the server to close');
});

t.test('ip goes by the address that a proxy gives', async (t) => {
  const { server } = await startProbed(t, app, { sticky: 'ip', workers: 2, proxyProtocol: true });
  const from = (host) =>
    withClient(server, async (client) => {
      client.write(`PROXY TCP4 198.18.${host >> 8}.${host & 255} 192.0.2.255 1 80\r\n`);
      return (await client.request('/')).json;
    });
  const seen = [];
  await until(async () => seen.push(await from(seen.length)) && workersOf(seen).size === 2, 'both workers');
  for (const [host, first] of [...seen.entries()].reverse()) {
    t.same(await Promise.all(range(4).map(() => from(host))), Array(4).fill(first));
  }
});

t.test('the model follows from the option, and one that cannot do it is refused', async (t) => {
  const sticky = 'cookie:sid';
  const modelOf = async (given, options) => (await startProbed(t, given, { sticky, ...options })).server.model;
  t.equal(await modelOf({ http: () => '' }), 'sped');
  t.equal(await modelOf(app, { workers: 1 }), 'symped');
  t.equal(await modelOf(app, { offload: ['/block/*'] }), 'sped');
  const tcp = path.join(scratch(t, { 'tcp.mjs': 'export default { tcp: { message() {} } };' }), 'tcp.mjs');
  for (const [options, message] of [
    [{ model: 'symped' }, /symped cannot keep .* needs amped or seda/],
    [{ model: 'mp' }, /mp cannot keep/],
    [{ model: 'auto', workers: 1 }, /auto cannot keep/],
    [{ offload: ['/a'], workers: 2 }, /needs workers: 1/],
    [{ sticky: 'cookie' }, /must be header:NAME/],
    [{ app: tcp }, /not for a TCP app/],
  ]) {
    await t.rejects(start(t, app, { sticky, ...options }), { code: 'ERR_INVALID_OPTION', message });
  }
});
