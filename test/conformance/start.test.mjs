import { createRequire } from 'node:module';
import os from 'node:os';
import { threadId } from 'node:worker_threads';
import * as pentaloop from 'pentaloop';
import t from 'tap';
import { appFile, eachModel, request, start, within } from '../support/index.mjs';
import { routesApp } from './apps/index.mjs';

t.test('the package loads by import and by require', async (t) => {
  const required = createRequire(import.meta.url)('pentaloop');
  for (const name of ['serve', 'defineApp', 'forward', 'call']) {
    t.type(pentaloop[name], 'function', name);
    t.equal(required[name], pentaloop[name], name);
  }
  const app = {};
  t.equal(pentaloop.defineApp(app), app);
  t.has(pentaloop.forward('resize', 'image'), { stage: 'resize', payload: 'image' });
});

t.test('an unknown or impossible option is named', async (t) => {
  for (const [name, options] of [
    ['wokers', { wokers: 2 }],
    ['app', { app: undefined }],
    ['model', { model: 'fast' }],
    ['workers', { workers: 0 }],
    ['workers', { workers: 1.5 }],
    ['workers', { model: 'sped', workers: 2 }],
    ['port', { port: 65_536 }],
    ['port', { port: -1 }],
    ['isolation', { model: 'mp', isolation: 'thread' }],
    ['accept', { accept: 'all' }],
    ['pin', { pin: 'yes' }],
    ['data', { data: () => {} }],
    ['limits.bodyByte', { limits: { bodyByte: 1 } }],
    ['limits.headerBytes', { limits: { headerBytes: 65_537 } }],
    ['limits.memoryBytes', { limits: { memoryBytes: 1024 } }],
    ['timeouts.idleMs', { timeouts: { idleMs: -1 } }],
    ['timeouts.headMs', { timeouts: { headMs: NaN } }],
    ['socket.noDelay', { socket: { noDelay: 'no' } }],
  ]) {
    await t.rejects(start(t, routesApp, options), { code: 'ERR_INVALID_OPTION', message: name }, name);
  }
});

t.test('a malformed app is refused, and the part is named', async (t) => {
  const handle = () => '';
  for (const [name, app] of [
    ['http', { http: 'hello' }],
    ['GET users', { routes: { 'GET users': handle } }],
    ['GET /a', { routes: { 'GET /a': 7 } }],
    ['tcp', { http: handle, tcp: { message: handle } }],
    ['message', { tcp: {} }],
    ['framing', { tcp: { framing: 'lines', message: handle } }],
    ['delimiter', { tcp: { framing: { delimiter: '' }, message: handle } }],
    ['lengthPrefix', { tcp: { framing: { lengthPrefix: 3 }, message: handle } }],
    ['resize', { http: handle, stages: { resize: {} } }],
    ['resize', { http: handle, stages: { resize: { handle, workers: { min: 3, max: 2 } } } }],
    ['resize', { http: handle, stages: { resize: { handle, queue: -1 } } }],
  ]) {
    await t.rejects(start(t, app), { code: 'ERR_INVALID_APP', message: name }, name);
  }
});

t.test('an object runs as sped on the calling thread', async (t) => {
  const app = { http: () => `${process.pid}/${threadId}` };
  const server = await start(t, app);
  t.equal(server.model, 'sped');
  t.equal((await request(server, '/')).text, `${process.pid}/0`);
  await t.rejects(server.reload());
  await t.rejects(start(t, app, { model: 'amped' }), { code: 'ERR_INVALID_OPTION' });
});

t.test('symped has no more workers than usable CPUs', async (t) => {
  const server = await start(t, routesApp, { model: 'symped' });
  const { length } = server.stats().workers;
  t.ok(length >= 1 && length <= os.availableParallelism(), `${length} workers`);
});

t.test('an app that cannot start stops the start, with its error', (t) =>
  eachModel(t, async (t, { options }) => {
    const failure = "Object.assign(new Error('no database'), { code: 'E_MINE' })";
    for (const source of [
      `throw ${failure};`,
      `export default { async init() { throw ${failure}; }, http: () => '' };`,
    ]) {
      await t.rejects(start(t, appFile(t, source), options), { message: 'no database' });
    }
    const exiting = start(t, appFile(t, "export default { init() { process.exit(3); }, http: () => '' };"), options);
    t.ok(
      await within(
        exiting.then(
          () => false,
          () => true,
        ),
        'the start to fail',
      ),
      'an exit in init',
    );
  }),
);
