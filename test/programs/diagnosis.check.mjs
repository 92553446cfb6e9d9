// A stall is charged to the route that caused it, by its router's name, and the advice cures it.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { request, scratch, sleep, startCli, until } from '../support/index.mjs';
import { allUp, app, post, start } from './support.mjs';

const FLAGS = ['--stall-format', 'json', '--admin-port', '0'];
const MEMBER = 'GET /teams/:team/members/:name';
/** Its values are words of the program's source. */
const A_MEMBER = '/teams/members/members/fast';

const program = (name) => app(`stalling/${name}`);
const run = (t, name, env, flags = FLAGS) => start(t, [...flags, program(name)], { env, probe: '/fast' });
const serve = (t, name, env) => startCli(t, ['serve', program(name), '--port', '0', ...FLAGS], { env });

const reportsOf = ({ stderr }) => (stderr.match(/^\{.*\n/gm) ?? []).map((line) => JSON.parse(line));
const blocksOf = ({ stdout }) => stdout.match(/^blocks$/gm)?.length ?? 0;

/** A thread that starts with the program watches it, and says nothing when it is ready. So a stall lasts until seen. */
class Hold {
  constructor(t) {
    this.env = { HOLD: path.join(scratch(t), 'hold') };
  }

  /** Resolves with what `during` gives, once the request that `send` makes has been answered too. */
  async while(server, send, during) {
    const before = blocksOf(server);
    fs.writeFileSync(this.env.HOLD, '');
    const reply = send();
    await until(() => blocksOf(server) > before, 'the slow work');
    const result = await during();
    fs.rmSync(this.env.HOLD);
    await reply;
    return result;
  }

  /** The report of the stall, while others keep asking for /fast. */
  async report(server, send, polls = true) {
    const before = reportsOf(server).length;
    const next = (ended) => until(() => reportsOf(server).slice(before).find(ofWork(ended)), 'a report');
    const poll = async () => {
      while (polls) await request(server, '/fast').then(() => sleep(20));
    };
    // On a slow machine, a first request takes long by itself.
    const isCounted = polls && (await request(server, '/fast'));
    const fastBefore = isCounted ? await heldMs(server, 'GET /fast') : 0;
    const victims = [poll(), poll()];
    await this.while(server, send, () => next(false));
    const report = await next(true);
    polls = false;
    await Promise.all(victims);
    return { ...report, fastBefore };
  }
}

const ofWork = (ended) => (report) => report.ended === ended && report.stack.includes('work.cjs');

async function heldMs(server, route) {
  const admin = { url: (await server.logged(/admin on (\S+)/))[1] };
  const find = async () => (await request(admin, '/stats')).json.routes.find((each) => each.route === route);
  return (await until(find, `the figures of ${route}`)).heldMs;
}

async function checkCharges(t, server, route, { ms, fastBefore }) {
  await until(async () => (await heldMs(server, route)) > ms / 2, `the charge of ${route}`);
  t.ok((await heldMs(server, 'GET /fast')) - fastBefore < ms / 2, 'the requests that waited are not charged');
}

t.jobs = 3;

for (const [command, begin] of Object.entries({ run, serve })) {
  for (const FRAMEWORK of ['express4', 'express', 'fastify', 'koa', 'hono', 'nest']) {
    t.test(`${command}: the first stall of ${FRAMEWORK}, in a service after an await`, async (t) => {
      const hold = new Hold(t);
      const server = await begin(t, 'routers.mjs', { FRAMEWORK, ...hold.env });
      const report = await hold.report(server, () => request(server, A_MEMBER));
      t.match(report, { event: 'stall', route: MEMBER, workerId: 0 });
      t.notMatch(report.advice, 'The handler uses');
      await checkCharges(t, server, MEMBER, report);
    });
  }

  for (const route of ['GET /before', 'POST /body', 'GET /timer']) {
    t.test(`${command}: the first stall, of ${route}`, async (t) => {
      const hold = new Hold(t);
      const server = await begin(t, 'routers.mjs', { FRAMEWORK: 'express', ...hold.env });
      // The body parser loads its modules now, which on a slow machine is a stall of its own.
      await post(`${server.url}/fast`, {});
      const [method, target] = route.split(' ');
      const send = () => (method === 'POST' ? post(server.url + target, {}) : request(server, target));
      const report = await hold.report(server, send);
      t.equal(report.route, route);
      await checkCharges(t, server, route, report);
      if (method !== 'POST') return;
      const next = await hold.report(server, () => request(server, '/detached'));
      t.equal(next.route, 'GET /detached', 'from then on requests are followed, also where the stack shows none');
      await checkCharges(t, server, next.route, next);
    });
  }

  t.test(`${command}: with no router, and a job that answers a request`, async (t) => {
    const hold = new Hold(t);
    const server = await begin(t, 'bare.cjs', hold.env);
    const report = await hold.report(server, () => request(server, '/news'));
    t.equal(report.route, undefined);
    t.ok((await heldMs(server, 'GET /news')) < report.ms / 2);
    const slow = await hold.report(server, () => request(server, '/slow'));
    t.equal(slow.route, 'GET /slow');
    await checkCharges(t, server, slow.route, slow);
  });
}

const flagsIn = (advice) => /--.*/.exec(advice)[0].match(/(?<=')[^' ][^']*(?=')|[^ ']+/g);

t.test('the advised --offload frees the other requests, and is not advised again', async (t) => {
  const hold = new Hold(t);
  const env = { FRAMEWORK: 'express', ...hold.env };
  const plain = await run(t, 'routers.mjs', env, FLAGS.slice(0, 2));
  const flags = flagsIn((await hold.report(plain, () => request(plain, A_MEMBER), false)).advice);
  t.same(flags, ['--offload', MEMBER]);
  const cured = await run(t, 'routers.mjs', env, [...FLAGS, ...flags]);
  const send = () => request(cured, A_MEMBER);
  const report = await hold.report(cured, send, false);
  t.match(report, { workerId: 1, route: MEMBER, advice: /^Only offloaded/ });
  t.equal((await hold.while(cured, send, () => request(cured, '/fast'))).text, 'fast');
});

const calls = {
  apollo: (server, name) => post(`${server.url}/api`, { query: `{ ${name} }` }),
  trpc: (server, name) => fetch(`${server.url}/api/${name},fast?batch=1`),
  jsonRpc: (server, method) => post(`${server.url}/api`, { method }),
};

for (const [API, call] of Object.entries(calls)) {
  t.test(`${API} has one route, and both cures work`, async (t) => {
    const hold = new Hold(t);
    const env = { API, ...hold.env };
    const plain = await run(t, 'rpc.cjs', env, FLAGS.slice(0, 2));
    // Of a protocol that is written by hand, only the traffic tells.
    for (let i = 0; i < (API === 'jsonRpc' ? 20 : 1); i++) await call(plain, 'fast');
    const { route, advice } = await hold.report(plain, () => call(plain, 'slow'), false);
    t.match(route, /^\w+ \/api/);
    t.match(advice, 'piscina');
    t.notMatch(advice, '--offload');
    const spread = await run(t, 'rpc.cjs', env, flagsIn(advice));
    await allUp(spread, 2, '/fast');
    for (const server of [spread, await run(t, 'rpc.cjs', { ...env, POOL: '1' }, [])]) {
      const meanwhile = async () => (await call(server, 'fast')).text();
      t.match(await hold.while(server, () => call(server, 'slow'), meanwhile), '"fast"');
    }
  });
}

t.test('the advice names the variables that have changed, and no others', async (t) => {
  const hold = new Hold(t);
  const server = await run(t, 'variables.cjs', hold.env);
  const events = await fetch(`${server.url}/events`);
  await post(`${server.url}/publish`, {});
  const { advice } = await hold.report(server, () => post(`${server.url}/publish-slowly`, {}));
  t.match(advice, /uses `settings.sent`, `streams`, which have changed .* piscina\.$/);
  t.match((await hold.report(server, () => request(server, '/report'))).advice, /^[^`]*--offload 'GET \/report'$/);
  await events.body.cancel();
});

t.test("a controller's field is such a variable", async (t) => {
  const hold = new Hold(t);
  const server = await run(t, 'routers.mjs', { FRAMEWORK: 'nest', COUNTS: '1', ...hold.env });
  t.match((await hold.report(server, () => request(server, A_MEMBER))).advice, 'uses `this.visits`, which');
});

t.test('an offloaded route that never stalls is told of its variable', async (t) => {
  const server = await run(t, 'variables.cjs', {}, ['--offload', 'POST /publish', '--offload', '/report']);
  await request(server, '/report');
  const events = await fetch(`${server.url}/events`);
  await post(`${server.url}/publish`, {});
  await server.logged(/POST \/publish is offloaded. The handler uses .*`streams`.* piscina/);
  t.notMatch(server.stderr, '/report is offloaded');
  await events.body.cancel();
});
