// An app that is given directly runs on the calling thread, so these tests run it in a process of its own.
import path from 'node:path';
import t from 'tap';
import { Journal, request, scratch, spawnNode, until } from '../support/index.mjs';
import { appUrl, lineOf } from './support.mjs';

const script = `import { serve } from 'pentaloop';
  import app from ${JSON.stringify(appUrl.href)};
  const data = { journal: process.argv[2], slowEnds: true };
  const server = await serve({ app, host: '127.0.0.1', port: 0, admin: { port: 0 }, data });
  console.log(JSON.stringify({ port: server.port, adminUrl: server.adminUrl }));
  server.on('stall', (stall) => console.log(JSON.stringify(stall)));
  process.once('SIGTERM', () => server.close());`;

t.test('stalls are reported, and the admin port answers while the thread is stuck', async (t) => {
  const journal = new Journal(t);
  const run = spawnNode(t, [path.join(scratch(t, { 'main.mjs': script }), 'main.mjs'), journal.dir]);
  const printed = () => run.stdout.split('\n').slice(0, -1).map(JSON.parse);
  const server = await until(() => printed()[0]);
  const admin = (page) => fetch(server.adminUrl + page);
  await request(server, '/yielding');
  t.equal(run.stderr, '');

  const reply = request(server, '/stuck');
  await run.logged(/has been stalled for \d+ ms in GET \/stuck/);
  t.match(run.stderr, lineOf('stuck'));
  await until(async () => (await (await admin('/readyz')).text()) === 'stuck\n');
  t.match(await (await admin('/stats')).json(), { model: 'sped', stalls: 1, workers: [{ stalls: 1 }] });
  t.match(await (await admin('/metrics')).text(), /^pentaloop_responses_total\{status="2xx"\} 1$/m);
  journal.open('stuck');
  await reply;
  t.match(await until(() => printed()[1]), { ended: true, route: 'GET /stuck', stack: lineOf('stuck') });

  const waiting = request(server, '/waiting');
  await journal.seen('waiting');
  run.child.kill('SIGTERM');
  await until(async () => (await (await admin('/readyz')).text()) === 'draining\n');
  journal.open('waiting');
  await waiting;
  t.match(await run.exit(), { code: 0 }, 'nothing keeps the process');
  t.equal(printed().length, 2, 'init and dispose may block');
});

t.test('a server started inside a worker thread has stacks too', async (t) => {
  const inner = `import { once } from 'node:events';
    import { writeFileSync } from 'node:fs';
    import { serve } from 'pentaloop';
    const data = { journal: process.env.JOURNAL };
    const server = await serve({ app: new URL(${JSON.stringify(appUrl.href)}), model: 'sped', host: '127.0.0.1', port: 0, data });
    const reply = fetch(server.url + '/hold');
    const [{ location }] = await once(server, 'stall');
    console.log(location);
    writeFileSync('gate-stall', '');
    await reply;
    await server.close();`;
  const outer = `new (require('node:worker_threads').Worker)('./inner.mjs');`;
  const cwd = scratch(t, { 'inner.mjs': inner, 'outer.cjs': outer });
  const run = spawnNode(t, ['outer.cjs'], { cwd, env: { JOURNAL: cwd } });
  t.match(await run.exit(), { code: 0, stdout: lineOf('hold') });
});
