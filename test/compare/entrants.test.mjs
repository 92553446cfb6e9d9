// The baseline, and programs under `run`. These check what was measured, not who won.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import t from 'tap';
import { MODELS } from '../../dist/supervisor/models/index.js';
import { runCli, spawnCli } from '../support/cli.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

const brief = ['--repeats', '1', '--warm-up-ms', '0', '--duration-ms', '400', '--connections', '2', '--rate', '20'];

async function compare(t, files, args) {
  const cwd = scratch(t, files);
  const run = spawnCli(t, ['compare', '--json', 'out.json', ...brief, ...args], { cwd });
  await until(() => run.done, 'the comparison', 90_000);
  const { results, ...report } = JSON.parse(fs.readFileSync(path.join(cwd, 'out.json'), 'utf8'));
  return { ...(await run.exit()), cwd, report, results: Object.fromEntries(results.map((each) => [each.model, each])) };
}

const outcomesOf = ({ failed, runs }) => failed ?? runs[1].paths.map(({ outcomes }) => outcomes);

t.test('the demo under all models and node, with each route apart', async (t) => {
  const { results, stdout } = await compare(t, {}, ['--demo', '--models', 'all', '--path', '3:/', '--path', '/slow']);
  t.same(Object.keys(results), ['node', ...MODELS]);
  for (const [model, result] of Object.entries(results)) {
    t.same(outcomesOf(result), [{ 200: 6 }, { 200: 2 }], model);
    t.ok(result.runs[1].paths[1].percentiles[0].minMs >= 20);
    t.equal(result.sameAs, model === 'seda' ? 'amped' : undefined);
    t.equal(result.runs[0].stalls === null, model === 'node');
  }
  t.match(stdout, /^Too short to tell\n.* timed 8 requests.*\/slow 2 times/m);
  t.match(stdout, /against plain node/);
});

t.test('seda with a stage is a model of its own, and node cannot serve such an app', async (t) => {
  const app = `export default { stages: { work: { handle: () => 1 } }, http: () => 'ok' };`;
  const { results } = await compare(t, { 'app.mjs': app }, ['app.mjs', '--models', 'node,seda']);
  t.same([results.seda.failed, results.seda.sameAs], [null, undefined]);
  t.match(results.node.failed, /node:http cannot serve this app's stages, http/);
});

t.test("a config's isolation holds under each model that has the choice", async (t) => {
  const files = {
    'app.mjs': `import { isMainThread } from 'node:worker_threads';
      export default { http: () => ({ status: isMainThread ? 201 : 200 }) };`,
    'config.json': '{ "app": "app.mjs", "isolation": "thread", "accept": "acceptor" }',
  };
  const args = ['--config', 'config.json', '--models', 'sped,amped,auto,mp', '--workers', '2'];
  const { results } = await compare(t, files, args);
  const statusesOf = ({ failed, runs }) => failed ?? Object.keys(runs[1].outcomes).filter(Number);
  t.same(Object.values(results).map(statusesOf), [['200'], ['200'], ['200'], ['201']]);
});

t.test('CPU time and memory are those of all processes, also of those that the app starts', async (t) => {
  const files = {
    'app.mjs': `import { fork } from 'node:child_process';
      import { once } from 'node:events';
      let child;
      const waiting = [];
      export default {
        async init() {
          await once((child = fork('child.cjs')), 'message');
          child.on('message', () => waiting.shift().end());
        },
        listener: (req, res) => void (waiting.push(res), child.send(0)),
      };`,
    'child.cjs': `globalThis.kept = Buffer.alloc(300 << 20, 1);
      process.on('message', () => {
        for (const start = process.cpuUsage(); Object.values(process.cpuUsage(start)).reduce((a, b) => a + b) < 50_000; );
        process.send(0);
      });
      process.send(0);`,
  };
  const { results } = await compare(t, files, ['app.mjs', '--models', 'node,sped,amped', '--workers', '2']);
  for (const [model, children] of Object.entries({ node: 1, sped: 1, amped: 2 })) {
    const [{ cpuUs, memoryBytes }] = results[model].runs;
    t.ok(cpuUs.median >= 35_000, `${model}: ${cpuUs.median} µs`);
    t.ok(memoryBytes.median >= children * (300 << 20), `${model}: ${memoryBytes.median} bytes`);
  }
});

t.test("the baseline is Node's own server", async (t) => {
  // Only under node:http is the socket's handle libuv's.
  const from = (name) => JSON.stringify(import.meta.resolve(name));
  const adapter = `module.exports = require(${JSON.stringify(createRequire(import.meta.url).resolve('@hono/node-server'))});`;
  const apps = {
    express: `export default (await import(${from('express')})).default().get('/', (req, res) => res.sendStatus(req.socket._handle.isStreamBase ? 201 : 200));`,
    hono: `export default new (await import(${from('hono')})).Hono().get('/', (c) => c.text('', c.env.incoming ? 201 : 200));`,
  };
  for (const [name, app] of Object.entries(apps)) {
    const { results } = await compare(
      t,
      { 'app/app.mjs': app, 'app/node_modules/@hono/node-server/index.js': adapter },
      ['app/app.mjs', '--models', 'node,sped'],
    );
    t.same([results.node, results.sped].map(outcomesOf), [[{ 201: 8 }], [{ 200: 8 }]], name);
  }
});

const PROGRAM = `const copy: string | undefined = process.env.PENTALOOP_WORKER_ID;
  require('node:fs').writeFileSync('pids/' + process.pid, '');
  const status = process.argv[2] !== '--flag' ? 400 : copy === undefined ? 200 : 201 + Number(copy);
  require('node:http').createServer((req, res) => res.writeHead(status).end()).listen(process.env.PORT, process.env.HOST);`;

function running(cwd) {
  const pids = fs.readdirSync(path.join(cwd, 'pids')).map(Number).filter(Boolean);
  return pids.filter((pid) => {
    try {
      process.kill(pid, 0);
      return process.platform !== 'linux' || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'latin1'));
    } catch {
      return false;
    }
  });
}

t.test('a program, with its arguments and with a route offloaded', async (t) => {
  const files = { 'server.cts': PROGRAM, 'pids/.keep': '', 'run.json': '{ "offload": ["/b"], "cpuProf": true }' };
  const load = ['--path', '/a', '--path', '/b', '--models', 'node,sped', '--config', 'run.json', '--warm-up-ms', '400'];
  const { results, report, stderr, cwd } = await compare(t, files, [
    '--program',
    'server.cts',
    ...load,
    '--',
    '--flag',
  ]);
  t.match(report, { recommended: 'sped', options: { subject: 'program' } });
  t.same(outcomesOf(results.node), [{ 200: 4 }, { 200: 4 }]);
  const [inFirst, offloaded] = outcomesOf(results.sped);
  t.same(inFirst, { 201: 4 });
  t.ok(Object.keys(offloaded).every((status) => status > 201 && status < 400));
  t.ok(results.sped.runs[0].memoryBytes.median > results.node.runs[0].memoryBytes.median, 'every copy counts');
  t.match(stderr, /without these options of run.json: cpuProf/);
  await until(() => running(cwd).length === 0, 'the copies to end');
});

t.test('a program that ends, or that ignores PORT', async (t) => {
  const args = ['--program', 'server.js', '--models', 'sped'];
  t.match(await compare(t, { 'server.js': `console.error('no database'); process.exit(3);` }, args), {
    code: 1,
    stdout: /the program ended with 3/,
  });
  t.match(await compare(t, { 'server.js': 'setInterval(() => {}, 1000);' }, [...args, '--timeout-ms', '100']), {
    code: 1,
    stdout: /did not listen on 127.0.0.1 at process.env.PORT within 300 ms/,
  });
});

t.test('SIGKILL leaves no copy of a program behind', async (t) => {
  const cwd = scratch(t, { 'server.cts': PROGRAM, 'pids/.keep': '' });
  const load = ['--models', 'node,amped', '--workers', '2', '--connections', '1', '--warm-up-ms', '0'];
  const run = spawnCli(t, ['compare', '--program', 'server.cts', ...load, '--duration-ms', '60000'], { cwd });
  await until(() => running(cwd).length === 3, 'node and two copies', 60_000);
  run.child.kill('SIGKILL');
  await until(() => running(cwd).length === 0, 'the copies to end');
  t.match(await run.exit(), { signal: 'SIGKILL' });
});

t.test('what cannot be measured is refused', async (t) => {
  for (const [args, stderr] of [
    [['--demo', '--models', 'node'], /name a model to set against node/],
    [['--demo', '--models', 'all', '--run', 'true'], /--run cannot measure node/],
    [['--program'], /Name the script/],
    [['--program', './none.js'], /no script/],
    [['--program', 'package.json', '--message', 'PING'], /--message cannot be used with --program/],
  ]) {
    t.match(await runCli(t, ['compare', ...args]), { code: 2, stderr });
  }
});
