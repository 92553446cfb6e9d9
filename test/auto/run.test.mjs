import t from 'tap';
import { programFile, startProgram } from '../run/support.mjs';
import { request, runCli, until } from '../support/index.mjs';

const program = programFile('uneven.cjs');

t.test('run finds the heavy routes of a program as it is', async (t) => {
  const flags = ['--model', 'auto', '--workers', '1', '--admin-port', '0', '--offload', '/pinned/*'];
  const run = await startProgram(t, [...flags, program]);
  const ask = async (target, options) => (await request(run, target, options)).text;
  t.equal(await ask('/users/1'), 'pool');
  for (const [route, path, options] of [
    ['GET /users/:id', '/users/2'],
    ['GET /report', '/report'],
    ['POST /upload', '/upload', { method: 'POST', body: 'text' }],
  ]) {
    await until(async () => (await ask(path, options)) === 'loop', `${route} to reach the loop`);
    await run.logged(new RegExp(`${route} has proved cheap`));
    if (path === '/users/2') continue;
    await ask(path, options);
    let delaying = 0;
    while (delaying < 20 && (await ask(`${path}?ms=30`, options)) === 'loop') delaying++;
    // The front may pick a copy for the next before the verdict on the third is in.
    t.ok(delaying <= 4, route);
    await run.logged(new RegExp(`${route} holds its thread`));
  }
  t.equal(await ask('/pinned/a'), 'pool');
  const places = async () =>
    (await request(run.admin, '/stats')).json.routes.map((each) => `${each.route} ${each.place}`);
  await until(async () => (await places()).length === 4);
  t.same(await places(), ['GET /users/:id loop', 'GET /report pool', 'POST /upload pool', '/pinned/* pool']);
});

t.test('one copy reports by route too', async (t) => {
  const run = await startProgram(t, ['--admin-port', '0', program]);
  for (const id of [1, 2, 3]) await request(run, `/users/${id}?ms=10`);
  const first = async () => (await request(run.admin, '/stats')).json.routes[0];
  await until(async () => (await first())?.requests === 3 && (await first()).heldMs >= 9);
  t.match(await first(), { route: 'GET /users/:id', statuses: { '2xx': 3 }, place: undefined });
});

t.test('a session cannot follow its routes', async (t) => {
  const { code, stderr } = await runCli(t, ['run', '--model', 'auto', '--sticky', 'ip', program]);
  t.not(code, 0);
  t.match(stderr, 'the option sticky needs another');
});
