// Real schedulers, locks and routers, in a program with an extra copy.
import fs from 'node:fs';
import t from 'tap';
import { request, until } from '../support/index.mjs';
import { here, project, start } from './support.mjs';

const IMPORTS = { http: 'node:http', nodeCron: 'node-cron', schedule: 'node-schedule', lockfile: 'proper-lockfile' };
const HEADS = {
  cjs: `${Object.entries(IMPORTS)
    .map(([name, from]) => `const ${name} = require('${from}');`)
    .join(' ')} const { CronJob } = require('cron'), { Cron } = require('croner');`,
  mjs: `${Object.entries(IMPORTS)
    .map(([name, from]) => `import ${name} from '${from}';`)
    .join(' ')} import { CronJob } from 'cron'; import { Cron } from 'croner';`,
};
// The start takes longer than the jobs' period, so they come due while the copy is still starting.
const JOBS = ` const EVERY_SECOND = '* * * * * *', runs = {}, job = (name) => () => void (runs[name] = (runs[name] ?? 0) + 1);
  nodeCron.schedule(EVERY_SECOND, job('node-cron'));
  schedule.scheduleJob(EVERY_SECOND, job('node-schedule'));
  new CronJob(EVERY_SECOND, job('cron'), null, true);
  new Cron(EVERY_SECOND, job('croner'));
  const server = http.createServer((req, res) => {
    if (req.url.endsWith('?add')) new Cron(EVERY_SECOND, job('of a request'));
    res.end(JSON.stringify(runs));
  });
  lockfile.lock('.', { lockfilePath: 'app.lock', stale: 20_000, update: 1000 }).then(() => setTimeout(() => server.listen(process.env.PORT), 1100));`;

for (const kind of ['cjs', 'mjs']) {
  t.test(`scheduled jobs run only in the first copy, as ${kind}`, async (t) => {
    const cwd = project(t, { [`app.${kind}`]: HEADS[kind] + JOBS });
    const server = await start(t, ['--offload', '/far', '--workers', '2', `app.${kind}`], { cwd });
    await request(server, '/far?add');
    const far = await until(async () => {
      const { json } = await request(server, '/far');
      return json['of a request'] >= 2 && json;
    });
    t.same(Object.keys(far), ['of a request']);
    await t.resolves(until(async () => Object.keys((await request(server, '/')).json).length === 4));
    for (const [at, name] of ['node-cron', 'node-schedule', 'cron', 'croner'].entries()) {
      t.match(server.stderr, new RegExp(`only in the first copy:.* ${name} at \\S+app\\.${kind}:${at + 2}\\b`));
    }
    t.notMatch(server.stderr, 'is started again');
  });
}

t.test('a job that comes due as its scheduler starts it runs only in the first copy', async (t) => {
  // Each reading of the clock is a second later than the last, as it may be by chance at the turn of a second.
  const source = `const { CronJob } = require('cron'), nodeCron = require('./old/node_modules/node-cron'), ran = new Set();
    const RealDate = Date; let now = Date.now();
    globalThis.Date = class extends RealDate {
      constructor(...args) { super(...(args.length ? args : [Date.now()])); }
      static now = () => (now += 1000);
    };
    CronJob.from({ cronTime: '* * * * * *', onTick: () => void ran.add('cron'), threshold: 1e6, start: true });
    nodeCron.schedule('* * * * * *', () => ran.add('node-cron'));
    globalThis.Date = RealDate;
    const atOnce = [...ran];
    require('http').createServer((req, res) => res.end(JSON.stringify(atOnce))).listen(process.env.PORT);`;
  const cwd = project(t, { 'app.cjs': source });
  fs.cpSync(`${here}node_modules/node-cron-3`, `${cwd}/old/node_modules/node-cron`, { recursive: true });
  const server = await start(t, ['--offload', '/far', '--workers', '2', 'app.cjs'], { cwd });
  t.same((await request(server, '/')).json, ['cron', 'node-cron']);
  t.same((await request(server, '/far')).json, []);
});

const express = (setUp) => `const app = require('express')(); ${setUp};
  app.get('/reports/:y', (req, res) => res.send(copy)).use((req, res) => res.status(404).send(copy)).listen(port);`;
const fastify = (options) => `require('fastify')(${JSON.stringify(options)}).get('/reports/:y', async () => copy)
  .setNotFoundHandler((req, reply) => reply.code(404).send(copy)).listen({ port, host: '127.0.0.1' });`;
const ROUTERS = {
  Express: express(''),
  'Express, with case': express(`app.enable('case sensitive routing')`),
  'Express, strict': express(`app.enable('strict routing')`),
  'Express, behind Socket.IO': express(
    `app.listen = (port) => require('socket.io')(require('http').createServer(app)).httpServer.listen(port)`,
  ),
  Fastify: fastify({}),
  'Fastify, lenient': fastify({ routerOptions: { caseSensitive: false, ignoreTrailingSlash: true } }),
  'Fastify, with doubled slashes': fastify({ routerOptions: { ignoreDuplicateSlashes: true } }),
  Koa: `const { Router } = require('@koa/router'), Koa = require('koa');
    new Koa().use(new Router().get('/reports/:y', (ctx) => (ctx.body = copy)).routes())
      .use((ctx) => Object.assign(ctx, { status: 404, body: copy })).listen(port);`,
};

for (const [name, source] of Object.entries(ROUTERS)) {
  t.test(`--offload moves what the router gives to that handler: ${name}`, async (t) => {
    const head = 'const copy = process.env.PENTALOOP_WORKER_ID, port = Number(process.env.PORT);';
    const cwd = project(t, { 'app.cjs': head + source });
    const server = await start(t, ['--offload', 'GET /reports/:y', '--workers', '2', 'app.cjs'], { cwd });
    t.has(await request(server, '/reports/2024'), { status: 200, text: '1' });
    const spellings = ['/Reports/2024', '/reports/2024/', '/REPORTS/2024/?a=B', '/reports//2024'];
    for (const target of [...spellings, '/reports', '/reports/2024/a']) {
      const { status, text } = await request(server, target);
      t.equal(text, status === 200 ? '1' : '0', `${target} gets ${status}`);
    }
  });
}
