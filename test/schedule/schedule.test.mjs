import fs from 'node:fs';
import { format } from 'node:util';
import t from 'tap';
import { parse } from '../../dist/supervisor/schedule/timetable.js';
import { admin, checkPage, metricsOf } from '../metrics/page.mjs';
import {
  appFile,
  eachModel,
  madeApp,
  outcome,
  request,
  sleep,
  start,
  startProbed,
  startProbedCli,
  underModels,
  until,
} from '../support/index.mjs';
import { make } from './app.mjs';

const appOf = (t, ...args) => madeApp(t, new URL('app.mjs', import.meta.url).href, JSON.stringify(args).slice(1, -1));
const figure = async (server, name) => (await metricsOf(server))[`pentaloop_schedule_${name}{entry="job"}`];

// They mostly wait for the clock.
t.jobs = 4;

eachModel(t, async (t, { options }) => {
  const { server, journal } = await startProbed(t, appOf(t, 'plain'), { ...options, admin });
  const ticks = () => journal.all('tick').map(({ at }) => at);
  const another = (count = ticks().length) => until(() => ticks().length > count, 'a tick');
  t.equal(`${(await request(server, '/heard')).body}`, '42', 'a run can call a stage and publish');
  for (let reloads = 0; reloads < 3; reloads++) await server.reload();
  await another();
  await outcome(request(server, '/exit'));
  await another();
  await request(server, '/');

  t.same(ticks(), [...new Set(ticks())].sort(), 'no tick ran twice');
  t.ok(ticks().every((at) => at % 1000 === 0));
  const { worker } = journal.all('tick').at(-1);
  const [{ workerId, workerCount, schedule }] = journal.all('init', { worker });
  t.same([workerId >= workerCount, schedule], [true, true]);
  t.same(journal.all('request', { worker }), [], 'its worker takes no requests');
  await until(async () => (await figure(server, 'runs_total')) === ticks().length, 'every run to be counted');
  t.equal(await figure(server, 'failures_total'), 0);
  t.ok((await figure(server, 'last_success_timestamp_seconds')) >= ticks()[0] / 1000);
  await checkPage(t, server);
});

t.test('a run that blocks delays no request, outlasts a reload, and is not overlapped', (t) =>
  underModels(t, ['sped', 'mp'], async (t, { options }) => {
    const given = { ...options, admin, timeouts: { graceMs: 0, handlerMs: 0 } };
    const { server, journal } = await startProbed(t, appOf(t, 'blocking'), given);
    const { worker } = await journal.seen('begin');
    t.equal((await request(server, '/')).status, 200);
    await server.reload();
    const skipped = await figure(server, 'skipped_total');
    await until(async () => (await figure(server, 'skipped_total')) > skipped + 1);
    t.same([journal.all('begin').length, await figure(server, 'running')], [1, 1]);
    journal.open('finish');
    await journal.seen('end', { worker });
    t.not((await until(() => journal.all('begin')[1])).worker, worker, 'the new code has the next tick');
  }),
);

t.test('shutdown aborts the signal, and dispose waits for the run', async (t) => {
  const process = { model: 'symped', workers: 1, isolation: 'process' };
  for (const [app, options] of [[appOf(t, 'patient'), process], [appOf(t, 'patient')], [make('patient')]]) {
    const { server, journal } = await startProbed(t, app, options);
    const { worker } = await journal.seen('begin');
    await server.close();
    t.same(journal.events({ worker }), ['init', 'begin', 'aborted', 'dispose']);
    t.match(journal.all('aborted'), [{ code: 'ERR_SERVER_CLOSED' }]);
  }
});

t.test('runs that throw or die are logged and counted, and the next tick comes', async (t) => {
  const { server, journal } = await startProbedCli(t, appOf(t, 'faulty'), { model: 'amped', admin });
  const [, adminUrl] = await server.logged(/admin on (\S+)/);
  await server.logged(/schedule\.job failed: Error: the disk is full\n +at .*app\.mjs/);
  journal.open('fatal');
  await server.logged(/schedule\.job failed: The worker exited with code 3/);
  t.equal(await figure({ adminUrl }, 'last_success_timestamp_seconds'), 0);
  journal.open('mended');
  await until(() => figure({ adminUrl }, 'last_success_timestamp_seconds'));
  t.equal(await figure({ adminUrl }, 'failures_total'), server.stderr.match(/job failed/g).length);
});

t.test('timeoutMs aborts the signal, and then ends the worker', async (t) => {
  const options = { model: 'sped', timeouts: { graceMs: 1000 } };
  const patient = await startProbed(t, appOf(t, 'patient', { timeoutMs: 50 }), options);
  t.match(await patient.journal.seen('aborted'), { code: 'ERR_HANDLER_TIMEOUT' });
  const { server, journal } = await startProbedCli(t, appOf(t, 'blocking', { timeoutMs: 50 }), options);
  await server.logged(/schedule\.job failed: It outlasted its timeoutMs/);
  t.ok(await until(() => journal.all('begin')[1]));
});

t.test('timeoutMs leaves out the time that the app takes to load', async (t) => {
  const source = `import { setTimeout as sleep } from 'node:timers/promises';
    import { make } from ${JSON.stringify(new URL('app.mjs', import.meta.url))};
    await sleep(2500);
    export default make('blocking', { timeoutMs: 50 });`;
  const { journal } = await startProbedCli(t, appFile(t, source), { model: 'sped', timeouts: { graceMs: 1000 } });
  t.ok(await until(() => journal.all('begin')[1]), 'the replacement of a terminated worker gets to run');
});

t.test('ticks that pass while the process is suspended make one run', async (t) => {
  const { server, journal } = await startProbedCli(t, appOf(t, 'plain'), { model: 'sped' });
  await journal.seen('tick');
  server.child.kill('SIGSTOP');
  const from = Date.now();
  await sleep(3500);
  const to = Date.now();
  server.child.kill('SIGCONT');
  await until(() => journal.all('tick').some(({ at }) => at > to));
  t.ok(journal.all('tick').filter(({ at }) => at > from && at <= to).length <= 1);
});

t.test('a wrong entry fails the start or the reload, by name', async (t) => {
  const run = () => {};
  for (const [purge, message] of [
    [{ cron: '61 * * * *', run }, /schedule\.purge\.cron, '61 \* \* \* \*', is wrong: .*minute/],
    [{ cron: '* * * *', run }, /schedule\.purge\.cron.*five fields/],
    [{ cron: '2030-01-01T00:00:00', run }, /schedule\.purge\.cron.*five fields/],
    [{ cron: '0 0 30 2 *', run }, /schedule\.purge\.cron.*never comes/],
    [{ cron: '@daily', timezone: 'Mars/Olympus', run }, /schedule\.purge\.timezone, 'Mars\/Olympus'/],
    [{ cron: '@daily', timeZone: 'UTC', run }, /unknown member "schedule\.purge\.timeZone"/],
    [{ cron: '@daily', timeoutMs: -1, run }, /schedule\.purge\.timeoutMs/],
    [{ cron: '@daily' }, /schedule\.purge\.run is missing/],
    [{ run }, /schedule\.purge\.cron must be/],
    [run, /schedule\.purge must be an object/],
  ]) {
    await t.rejects(start(t, { http: () => 'ok', schedule: { purge } }), { code: 'ERR_INVALID_APP', message });
  }
  const source = (schedule) => format('export default { http: () => "ok", schedule: %s };', schedule);
  const file = appFile(t, source('undefined'));
  const server = await start(t, file, { model: 'sped', admin });
  const reload = (schedule) => (fs.writeFileSync(file, source(schedule)), server.reload());
  await reload('{ job: { cron: "* * * * * *", run() {} } }');
  await t.rejects(reload('{ job: { cron: "soon", run() {} } }'), { message: /schedule\.job\.cron/ });
  const runs = await figure(server, 'runs_total');
  await until(async () => (await figure(server, 'runs_total')) > runs, 'the old schedule to go on');
  await reload('undefined');
  t.equal(await figure(server, 'runs_total'), undefined);
});

t.test('the option schedule turns it off', async (t) => {
  const off = await startProbed(t, appOf(t, 'plain'), { model: 'sped', schedule: false });
  const on = await startProbed(t, appOf(t, 'plain'), { model: 'sped' });
  await on.journal.seen('tick');
  t.same(off.journal.events(), ['init']);
});

t.test('changes of daylight saving time are as the manual says', async (t) => {
  const ticks = (cron, from, count) => {
    const next = parse({ name: 'job', cron, timezone: 'Europe/Berlin' });
    let at = Date.parse(`2026-${from}Z`);
    return Array.from({ length: count }, () => new Date((at = next(at))).toISOString().slice(5, 16));
  };
  t.same(ticks('30 2 * * *', '03-28T12:00', 2), ['03-29T01:00', '03-30T00:30'], 'a skipped time runs at the change');
  t.same(ticks('30 2 * * *', '10-24T12:00', 2), ['10-25T00:30', '10-26T01:30'], 'a repeated time runs once');
  t.same(ticks('30 * * * *', '10-25T00:00', 3), ['10-25T00:30', '10-25T01:30', '10-25T02:30'], 'hourly stays hourly');
});
