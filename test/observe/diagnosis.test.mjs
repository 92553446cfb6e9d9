// The parts of a diagnosis. test/programs/diagnosis.check.mjs has them at work with real frameworks.
import { executionAsyncId } from 'node:async_hooks';
import t from 'tap';
import { adviceFor } from '../../dist/monitoring/advice.js';
import { mentionsIn } from '../../dist/monitoring/mentions.js';
import { plainPattern, variantsOf } from '../../dist/monitoring/patterns.js';
import { enter, followRequests, FollowUp, leave, runningRequest, server } from '../../dist/runtime/running-request.js';
import { startProgram } from '../run/support.mjs';
import { request, root, scratch, sleep, until } from '../support/index.mjs';

t.test('a request is followed through awaits and timers, until it is answered', async (t) => {
  t.teardown(followRequests());
  const followed = { route: 1, done: false };
  enter(followed);
  const work = (async () => {
    await sleep(1);
    const seen = [runningRequest(), executionAsyncId() > 0];
    followed.done = true;
    for (let turn = 0; turn < 3; turn++) await sleep(1);
    return [...seen, runningRequest()];
  })();
  leave();
  t.equal(runningRequest(), undefined);
  t.strictSame(await work, [followed, true, undefined]);
});

t.test('following ends by itself, and a job that stalls does not bring it back', async (t) => {
  const turns = [];
  server.onFollow = (on) => turns.push(on);
  let now = 0;
  t.capture(process, 'uptime', () => now);
  const followUp = new FollowUp(20);
  followUp.onHeld(false);
  await until(() => turns.length === 2);
  followUp.onHeld(false);
  t.same(turns, [true, false]);
  followUp.onHeld(true);
  await until(() => turns.length === 4);
  now = 1;
  followUp.onHeld(false);
  t.same(turns, [true, false, true, false, true]);
});

t.test('patterns, as --offload takes them', async (t) => {
  const plain = (pattern) => variantsOf(pattern).map(plainPattern);
  t.same(plain('/a{/:b}'), ['/a/:b', '/a']);
  t.same(plain('/a/:b?'), ['/a/:b', '/a']);
  t.same(plain('/a/:b{/:c}'), ['/a/:b/:c', '/a/:b']);
  t.same(plain('/x/:name.xlsx'), ['/x/:name']);
  t.same(plain('/x/:id(\\d*)/y'), ['/x/:id/y']);
  t.same(plain('/x/:id{[0-9]+}'), ['/x/:id']);
  t.same(plain('/zoë/*rest'), ['/zo%C3%AB/*']);
});

t.test("a function's own variables, keys, strings and comments are no mentions", async (t) => {
  const [list, count, name] = [[], 0, ''];
  const fn = (item) => [{ total: 'total' }, /* total */ [...list], `a ${count}`, name?.length, item.total];
  t.same(mentionsIn(fn), [['list'], ['count'], ['name', 'length']]);
});

t.test('what is in force is not advised', async (t) => {
  const advise = (model, { shared = false, sticky = false, spread = 1, moved = false } = {}) =>
    adviceFor(
      [],
      false,
      { route: 'GET /a', variables: [], shared },
      { context: { model }, copies: { spread, sticky }, moved },
    );
  t.match(advise('sped'), "--offload 'GET /a'");
  t.match(advise('symped', { shared: true, spread: 2 }), /--model amped$/);
  t.notMatch(advise('auto'), '--');
  t.notMatch(advise('sped', { moved: true }), '--');
  t.notMatch(advise('amped', { shared: true, spread: 2 }), '--');
  t.notMatch(advise('symped', { shared: true, spread: 2, sticky: true }), '--');
});

const LISTEN = `.listen(0, '127.0.0.1', function () {
  if (process.env.PENTALOOP_WORKER_ID === '0') console.log('listening ' + this.address().port);
})`;

for (const name of ['express4', 'express']) {
  t.test(`the metrics have the patterns of ${name}, also where a value is a word of the source`, async (t) => {
    const cwd = scratch(t, {
      'app.cjs': `const express = require(${JSON.stringify(`${root}/node_modules/${name}`)});
        const ok = (req, res) => res.send('ok');
        const admin = express().use('/:area', express.Router().get('/', ok).get('/files/:name.csv', ok));
        const app = express().use('/v/:version/admin', admin).get('/users/me', ok).get(['/users/:name', '/'], ok);
        require('node:http').createServer((req, res) => app(req, res))${LISTEN};`,
    });
    const program = await startProgram(t, ['--admin-port', '0', 'app.cjs'], { cwd });
    const routes = {
      '/users/admin': 'GET /users/:name',
      '/Users/ME/': 'GET /users/me',
      '/': 'GET /',
      '/v/me/admin/users': 'GET /v/:version/admin/:area',
      '/v/1/admin/me/files/users.csv': 'GET /v/:version/admin/:area/files/:name.csv',
    };
    for (const target of Object.keys(routes)) t.equal((await request(program, target)).text, 'ok');
    const stats = async () => (await request(program.admin, '/stats')).json.routes.map(({ route }) => route);
    await until(async () => (await stats()).length === 5);
    t.same(await stats(), Object.values(routes));
  });
}

t.test('an offloaded listener with no router is told of its variable', async (t) => {
  const cwd = scratch(t, {
    'app.cjs': `let visits = 0;
      const greeting = 'visit';
      require('node:http').createServer((req, res) => res.end(greeting + ++visits))${LISTEN};`,
  });
  const program = await startProgram(t, ['--offload', '/slow', 'app.cjs'], { cwd });
  await request(program, '/');
  t.ok(await program.logged(/is offloaded\. The handler uses `visits`, which has changed/));
});
