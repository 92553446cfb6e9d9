// Reloads an Express program again and again under steady POST traffic, and counts what fails and what runs twice.
import { execFile, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { inBench } from '../harness/install.mjs';

const { DIR, PORT, RELOADS = '200' } = process.env;
const CLIENTS = 4;
const PAUSE_MS = 10;
const [main, pm2, app] = ['../dist/cli/main.js', 'node_modules/pm2/bin/pm2', 'programs/checksums.cjs'].map((file) =>
  inBench(file),
);
const env = { ...process.env, RAN: join(DIR, 'ran'), PM2_HOME: join(DIR, 'pm2'), PM2_DISABLE_VERSION_CHECK: 'true' };
// Or PM2 greets a new user, and asks its makers for the latest version.
env.PM2_DISCRETE_MODE = 'true';
const node = (...args) => promisify(execFile)(process.execPath, args, { env });

function underPentaloop() {
  const child = spawn(process.execPath, [main, 'run', '--supervise', app], { env, stdio: 'ignore' });
  const ended = once(child, 'exit');
  return { reload: () => node(main, 'reload', String(child.pid)), stop: () => (child.kill(), ended) };
}

function underPm2(...flags) {
  const started = node(pm2, 'start', app, '--name', 'app', ...flags);
  return { started, reload: () => node(pm2, 'reload', 'app'), stop: () => node(pm2, 'kill') };
}

let count = 0;

/** @type {(agent: Agent | false) => Promise<boolean>} */
async function post(agent) {
  const body = randomBytes(2000);
  const headers = { 'Content-Type': 'application/octet-stream' };
  const options = { host: '127.0.0.1', port: PORT, method: 'POST', path: `/${count++}`, headers, agent };
  try {
    const sent = request({ ...options, signal: AbortSignal.timeout(30_000) }).on('error', () => {});
    const [reply] = await once(sent.end(body), 'response');
    return (await reply.toArray()).join('') === createHash('sha1').update(body).digest('hex');
  } catch {
    return false;
  }
}

const kinds = { pentaloop: underPentaloop, fork: underPm2, cluster: () => underPm2('-i', '1') };
const manager = kinds[process.argv[2]]();
const figures = { requests: 0, failedKept: 0, failedNew: 0, slowestMs: 0 };
let running = true;

/** @type {(agent: Agent | false) => Promise<void>} */
async function client(agent) {
  for (; running; await sleep(PAUSE_MS)) {
    const sentAt = performance.now();
    if (!(await post(agent))) figures[agent ? 'failedKept' : 'failedNew']++;
    figures.requests++;
    figures.slowestMs = Math.max(figures.slowestMs, performance.now() - sentAt);
  }
  if (agent) agent.destroy();
}

try {
  await manager.started;
  for (const deadline = performance.now() + 30_000; !(await post(false)); await sleep(50)) {
    if (performance.now() > deadline) throw new Error('the program does not answer');
  }
  const clients = Array.from({ length: CLIENTS }, () => [client(new Agent({ keepAlive: true })), client(false)]);
  for (let done = 0; done < Number(RELOADS); done++) await manager.reload();
  running = false;
  await Promise.all(clients.flat());
  const ran = readFileSync(env.RAN, 'utf8').split('\n');
  console.log(JSON.stringify({ ...figures, twice: ran.length - new Set(ran).size }));
} finally {
  running = false;
  await manager.stop();
}
