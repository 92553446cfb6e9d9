import t from 'tap';
import {
  connect,
  eachModel,
  isPending,
  namesOf,
  outcome,
  request,
  startProbed,
  total,
  underModels,
  until,
} from '../support/index.mjs';
import { faultyApp, scatter, stick } from './apps/index.mjs';

const failed = /^(5\d\d|closed)$/;

async function watched(t, options) {
  const probed = await startProbed(t, faultyApp, options);
  const restarts = [];
  probed.server.on('restart', (event) => restarts.push(event));
  return { ...probed, restarts };
}

/** Waits until the worker that ran `id` has been replaced, and returns the `restart` event. */
async function replaced(t, { server, journal, restarts }, id) {
  const { worker } = await journal.seen('ran', { id });
  const event = await until(() => restarts.shift(), 'a restart event');
  const { workerId } = await journal.seen('init', { worker });
  t.equal(event.workerId, workerId);
  t.type(event.error, Error);
  // mp starts a process only when it needs one.
  if (server.model !== 'mp')
    await until(() => journal.all('init', { workerId }).at(-1).worker !== worker, 'a successor');
  t.equal((await request(server, `/quick?id=after-${id}`)).status, 200);
  t.equal(journal.all('ran', { id }).length, 1, 'the request did not run again');
  return event;
}

// Two servers, since more deaths in a row are a crash loop.
eachModel(t, (t, { options, processes }) => {
  t.test('a worker that dies is replaced', async (t) => {
    const probed = await watched(t, options);
    const ways = ['throw', 'exit', processes ? 'kill' : 'reject'];
    for (const how of ways) {
      t.match(String(await outcome(request(probed.server, `/die/${how}?id=${how}`))), failed, how);
      const { error } = await replaced(t, probed, how);
      if (how === 'throw') t.match(error, { message: 'a deliberate crash' });
    }
    t.equal(probed.server.stats().restarts, ways.length);
    t.ok(await until(() => probed.server.stats().requests >= ways.length), 'counts outlive their workers');
    t.ok(await until(() => probed.server.stats().connections === 0), "and the dead's connections are not counted");
  });

  t.test('a worker that passes handlerMs is replaced', async (t) => {
    const probed = await watched(t, { ...options, timeouts: { handlerMs: 500 } });
    const { server, journal } = probed;
    const stream = await connect(t, server);
    stream.send('/die-streaming?id=stream');
    const head = await stream.head();
    await stream.chunk();
    const rest = outcome(stream.body(head).then(() => ({ status: 'complete' })));
    t.ok(await isPending(rest, 800), 'a reply that has begun is not timed');
    journal.open('stream');
    t.equal(await rest, 'closed', 'nor does it look complete when its worker dies');
    await replaced(t, probed, 'stream');

    for (const [id, target] of [
      ['spin', '/stuck/spin'],
      ['never', '/held'],
    ]) {
      t.match(String(await outcome(request(server, `${target}?id=${id}`))), /^(504|closed)$/, id);
      await replaced(t, probed, id);
    }
  });
});

t.test("other workers' requests are untouched", (t) =>
  underModels(
    t,
    namesOf(({ model }) => model !== 'sped'),
    async (t, { model, options }) => {
      // An acceptor gives the second connection to the other loop.
      const probed = await watched(t, { ...options, ...(model === 'symped' && { accept: 'acceptor' }) });
      const bystander = await stick(t, probed, 'bystander');
      t.match(String(await outcome(request(probed.server, '/die/exit?id=victim'))), failed);
      await until(() => probed.restarts.length === 1);
      probed.journal.open('bystander');
      t.equal((await bystander.reply).text, 'bystander');
    },
  ),
);

t.test('requests that a dead worker had not started go to another', (t) =>
  underModels(
    t,
    namesOf(({ asymmetric }) => asymmetric),
    async (t, { options }) => {
      const probed = await watched(t, options);
      const { server, journal } = probed;
      const doomed = outcome(request(server, '/die-at-gate?id=doomed'));
      await journal.seen('stuck', { id: 'doomed' });
      await stick(t, probed, 'other');
      const ids = ['a', 'b', 'c', 'd', 'e', 'f'];
      const { done } = await scatter(
        t,
        server,
        ids.map((id) => `/quick?id=${id}`),
      );
      await until(() => total(server.stats().workers, 'queued') === ids.length);
      journal.open('doomed');
      t.match(String(await doomed), failed);
      t.same(
        (await done).map(({ text }) => text),
        ids,
      );
      for (const id of ids) t.equal(journal.all('ran', { id }).length, 1, id);
    },
  ),
);

t.test('close() ends a worker that never yields', (t) =>
  eachModel(t, async (t, { options }) => {
    const probed = await watched(t, options);
    const { reply } = await stick(t, probed, 'spin', 'spin');
    t.ok(probed.server.stats().accepted > 0, 'stats() works meanwhile');
    await probed.server.close({ graceMs: 50 });
    t.match(String(await outcome(reply)), failed);
    t.same(probed.restarts, []);
  }),
);
