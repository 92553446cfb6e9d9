// What `pentaloop profile` says, against what a program knows that it has used.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import ts from 'typescript';
import { startMode } from '../observe/live-servers.mjs';
import { request, root } from '../support/index.mjs';
import { startProfile, visit, WORK } from './profiling.mjs';

const LISTEN = `.listen(0, '127.0.0.1', function () { console.log('listening ' + this.address().port); });`;
const FASTIFY = `require(${JSON.stringify(path.join(root, 'node_modules/fastify'))})()`;
const FASTIFY_LISTEN = `app.listen({ host: '127.0.0.1', port: 0 }, () => console.log('listening ' + app.server.address().port));`;
const run = (t, file, source, more) =>
  startMode(t, { threads: 1, cli: ['run', file] }, { 'work.js': WORK, [file]: source, ...more });
const serve = (t, threads, model, source) => {
  const cli = ['serve', 'own.js', '--host', '127.0.0.1', '--port', '0', '--model', model, '--workers', '1'];
  return startMode(t, { threads, cli }, { 'work.js': WORK, 'own.js': source });
};

const COSTS = `const { spin, later } = require('./work.js');
const used = { 'POST /invoices/:id': 0, 'GET /reports/:name': 0, 'GET /users/:id': 0 };
const invoice = () => String((used['POST /invoices/:id'] += spin(120)));
const report = async () => { const ms = await later(60); return String((used['GET /reports/:name'] += ms)); };
const user = () => String((used['GET /users/:id'] += spin(20)));`;

const KNOWN_COSTS = {
  'Express under run': (t) =>
    run(
      t,
      'own.js',
      `${COSTS}
      require(${JSON.stringify(path.join(root, 'node_modules/express'))})()
        .post('/invoices/:id', (req, res) => res.send(invoice()))
        .get('/reports/:name', async (req, res) => res.send(await report()))
        .get('/users/:id', (req, res) => res.send(user()))
        .get('/used', (req, res) => res.json(used))${LISTEN}`,
    ),
  'Fastify under run': (t) =>
    run(
      t,
      'own.js',
      `${COSTS}
      const app = ${FASTIFY}
        .post('/invoices/:id', async () => invoice())
        .get('/reports/:name', report)
        .get('/users/:id', async () => user())
        .get('/used', async () => used);${FASTIFY_LISTEN}`,
    ),
  'routes under serve': (t) =>
    serve(
      t,
      1,
      'amped',
      `${COSTS}
      exports.routes = { 'POST /invoices/:id': invoice, 'GET /reports/:name': report, 'GET /users/:id': user, 'GET /used': () => JSON.stringify(used) };`,
    ),
};

for (const [name, start] of Object.entries(KNOWN_COSTS)) {
  t.test(`60, 30 and 10%, the second after an await: ${name}`, async (t) => {
    const server = await start(t);
    await visit(server, 1, '/used');
    const profile = await startProfile(t, server, '--out', 'out.cpuprofile');
    await visit(server, 20, 'POST /invoices/7', '/reports/annual', '/users/7');
    const { rows, stdout } = await profile.finish();
    const used = JSON.parse((await request(server, '/used')).text);
    const sum = (numbers) => numbers.reduce((all, each) => all + each);
    const routesShare = sum(Object.keys(used).map((route) => rows[route].share));
    t.ok(routesShare > 75, 'little goes to no route', { stdout });
    for (const [route, ms] of Object.entries(used)) {
      const [shown, real] = [rows[route].share / routesShare, ms / sum(Object.values(used))];
      t.ok(Math.abs(shown - real) < 0.05, `${route}: ${shown.toFixed(3)} for ${real.toFixed(3)}`, { stdout });
    }
    t.ok(rows['Outside requests'] && rows['Garbage collection']);
    t.match(stdout, /^Idle for [\d.]+%/m);

    const { nodes, samples, timeDeltas } = JSON.parse(fs.readFileSync(path.join(server.cwd, 'out.cpuprofile')));
    const byId = new Map(nodes.map((node) => [node.id, node]));
    t.equal(samples.length, timeDeltas.length);
    t.ok([...samples, ...nodes.flatMap(({ children }) => children)].every((id) => byId.has(id)));
    const tops = nodes[0].children.map((id) => byId.get(id).callFrame.functionName);
    t.ok(
      Object.keys(used).every((route) => tops.includes(route)),
      'the file has the routes at its root',
    );
    t.match(nodes.find(({ callFrame }) => callFrame.functionName === 'spin').callFrame, {
      url: /^file:.*work\.js$/,
      lineNumber: 2,
    });
  });
}

t.test('without a router: a body, a callback, and a job that is no request', async (t) => {
  const server = await run(
    t,
    'own.js',
    `const { spin } = require('./work.js');
    let jobs = 0;
    setInterval(function job() { for (; jobs > 0; jobs--) spin(30); }, 5);
    require('node:http').createServer((req, res) => {
      if (req.url.startsWith('/upload/')) req.resume().on('end', () => res.end(String(spin(30))));
      else if (req.url === '/read') require('node:fs').stat('.', () => res.end(String(spin(30))));
      else if (req.url === '/job') res.end(String(jobs++));
      else res.end(String(jobs));
    })${LISTEN}`,
  );
  const profile = await startProfile(t, server);
  for (let round = 0; round < 8; round++) {
    await request(server, '/upload/secret', { method: 'POST', body: 'text' });
    await visit(server, 1, '/read', '/job');
  }
  const { rows, stdout } = await profile.finish();
  for (const row of ['POST /upload/:id', 'GET /read', 'Outside requests'])
    t.match(rows[row]?.functions, /spin/, row, { stdout });
  t.notMatch(rows['GET /job']?.functions ?? '', /spin/);
});

t.test('among so many promises that requests are followed only now and then', async (t) => {
  const server = await run(
    t,
    'own.js',
    `const { later } = require('./work.js');
    async function chatter() { for (let i = 0; i < 3e4; i++) await i; }
    require(${JSON.stringify(path.join(root, 'node_modules/express'))})()
      .get('/chatty', async (req, res) => res.send(await chatter()))
      .get('/late', async (req, res) => res.json(await later(30)))${LISTEN}`,
  );
  await visit(server, 1, '/chatty');
  const profile = await startProfile(t, server);
  await visit(server, 15, '/late', '/chatty');
  const { rows, stdout } = await profile.finish();
  const withSpin = Object.keys(rows).filter((row) => /spin/.test(rows[row].functions));
  t.same(withSpin, ['GET /late'], stdout);
});

t.test("a stage's work counts for its request", async (t) => {
  const server = await serve(
    t,
    2,
    'seda',
    `const { call, forward } = require('pentaloop');
    const { spin, later } = require('./work.js');
    exports.routes = { 'GET /called/:id': async () => String(await call('work', 1)), 'GET /sent/:id': () => forward('work', 0) };
    exports.stages = { work: { workers: 1, handle: async (waits) => String(waits ? await later(30) : spin(30)) } };`,
  );
  const profile = await startProfile(t, server);
  await visit(server, 8, '/called/7', '/sent/7');
  const { rows, stdout } = await profile.finish();
  for (const row of ['GET /called/:id', 'GET /sent/:id']) t.match(rows[row]?.functions, /spin/, row, { stdout });
});

const TYPESCRIPT = `import { createServer } from 'node:http';
interface Unused {
  lines: number;
}
function hash(rounds: number): number {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
  return sum;
}
createServer((req, res) => res.end(String(hash(3e7))))${LISTEN.replace('()', '(this: any)')}`;
const built = ts.transpileModule(TYPESCRIPT, {
  fileName: 'own.ts',
  compilerOptions: { sourceMap: true, module: 'commonjs' },
});

for (const [file, source, more] of [
  ['own.ts', TYPESCRIPT],
  ['own.js', built.outputText, { 'own.js.map': built.sourceMapText }],
]) {
  t.test(`the line is that of the TypeScript, for ${file}`, async (t) => {
    const server = await run(t, file, source, more);
    const profile = await startProfile(t, server);
    await visit(server, 6, '/');
    t.match((await profile.finish()).rows['GET /'].functions, /hash +own\.ts:5$/m);
  });
}

t.test('--allocations shows what stays alive, and not the garbage', async (t) => {
  const server = await run(
    t,
    'own.js',
    `const kept = [];
    const block = () => Array.from({ length: 32 }, () => new Array(8192).fill(0.5));
    async function remember() { await null; kept.push(block()); }
    require(${JSON.stringify(path.join(root, 'node_modules/express'))})()
      .get('/keep/:id', (req, res) => res.json(kept.push(block(), block(), block())))
      .get('/keep-later', async (req, res) => res.json(await remember()))
      .get('/drop', (req, res) => res.json(block().length))${LISTEN}`,
  );
  await visit(server, 1, '/drop');
  const profile = await startProfile(t, server, '--allocations', '--out', 'out.heapprofile');
  await visit(server, 24, '/keep/7', '/keep-later', '/drop');
  const { rows, stdout } = await profile.finish();
  const aliveMib = Number(/about ([\d.]+) MiB is still alive/.exec(stdout)[1]);
  t.ok(aliveMib > 160 && aliveMib < 230, `${aliveMib} MiB for 192`);
  t.ok(Math.abs(rows['GET /keep/:id'].share - 75) < 8, 'three quarters', { stdout });
  t.ok(Math.abs(rows['GET /keep-later'].share - 25) < 8, 'a quarter', { stdout });
  t.ok((rows['GET /drop']?.share ?? 0) < 2);
  t.match(rows['GET /keep/:id'].functions, /own\.js:2/);
  const sizeOf = ({ selfSize, children }) => children.reduce((sum, child) => sum + sizeOf(child), selfSize);
  const { head } = JSON.parse(fs.readFileSync(path.join(server.cwd, 'out.heapprofile')));
  t.ok(Math.abs(sizeOf(head) / 2 ** 20 - aliveMib) < 0.1);
});

t.test('--allocations names the route of a handler that takes too little CPU to be sampled', async (t) => {
  const server = await run(
    t,
    'own.js',
    `const { setTimeout } = require('node:timers/promises');
    const kept = [];
    const app = ${FASTIFY}.register(async (api) => {
      api.get('/keep', async () => (await setTimeout(1), kept.push(new Array(1e5))));
      api.get('/drop', async () => 0);
    }, { prefix: '/api' });${FASTIFY_LISTEN}`,
  );
  await visit(server, 1, '/api/drop');
  const profile = await startProfile(t, server, '--allocations');
  await visit(server, 2, '/api/keep');
  const { rows, stdout } = await profile.finish();
  t.match(rows['GET /api/keep']?.functions, /own\.js:4/, stdout);
});

t.test("an addon's time goes by the function that calls it", async (t) => {
  const server = await run(
    t,
    'own.js',
    `const bcrypt = require(${JSON.stringify(path.join(root, 'node_modules/bcrypt'))});
    require('node:http').createServer(function login(req, res) { res.end(bcrypt.hashSync('word', 10)); })${LISTEN}`,
  );
  const profile = await startProfile(t, server);
  await visit(server, 4, '/');
  const { rows } = await profile.finish();
  t.match(rows['GET /'].functions, /\(native code in \S*hashSync\) +bcrypt\/bcrypt\.js:\d+ +from login, own\.js:2$/m);
});
