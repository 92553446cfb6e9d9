// Calls to nodes behind a broker of its own. The CPU time is that of caller, broker and nodes together.
//   remote.mjs pentaloop|nats CALLERS WAIT_MS...      one WAIT_MS for each node
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { serve } from '../../dist/index.js';
import { keepCalling } from '../harness/callers.mjs';
import { inBench } from '../harness/install.mjs';
import { scratchDir } from '../harness/processes.mjs';
import { usageOf } from '../harness/usage.mjs';

/** @typedef {(load: Parameters<typeof keepCalling>[1]) => ReturnType<typeof keepCalling>} Run */

/** How many jobs a node that waits runs at a time. */
const AT_ONCE = 4;
const WARM_UP_MS = 2000;
/** Before this many calls, the CPU time is mostly that of V8's compilers, in each thread on the way. */
const WARM_CALLS = 20_000;
const [subject, callers, ...waits] = process.argv.slice(2);

/**
 * @param {string[]} command
 * @param {RegExp} ready
 * @param {Record<string, string>} [env]
 * @returns {Promise<RegExpExecArray>} once its output matches
 */
function start([file, ...args], ready, env = {}) {
  const child = spawn(file, args, { env: { ...process.env, ...env } });
  process.on('exit', () => child.kill('SIGKILL'));
  let output = '';
  return new Promise((resolve, reject) => {
    const look = (/** @type {Buffer} */ text) => ready.test((output += text)) && resolve(ready.exec(output));
    for (const stream of [child.stdout, child.stderr]) stream.on('data', look);
    child.on('close', () => reject(new Error(`${file} has ended\n${output}`)));
  });
}

const [, address] = await start(['nats-server', '-a', '127.0.0.1', '-p', '-1'], /connections on (\S+)[^]*is ready/);
const url = `nats://${address}`;

/** @type {(args: string[], ready: RegExp) => Promise<unknown>} */
const startNodes = (args, ready) =>
  Promise.all(waits.map((WAIT_MS) => start([process.execPath, ...args], ready, { WAIT_MS, AT_ONCE: `${AT_ONCE}` })));

/** @returns {Promise<Run>} */
async function pentaloop() {
  const app = inBench('apps/remote.mjs');
  const config = join(scratchDir(), 'node.json');
  writeFileSync(config, JSON.stringify(waits[0] === '0' ? {} : { limits: { inFlight: AT_ONCE } }));
  await startNodes(
    [inBench('../dist/cli/main.js'), 'stage', app, 'work', '--broker', url, '--config', config],
    /serving/,
  );
  const server = await serve({ app, host: '127.0.0.1', port: 0, workers: 1, broker: { url, stages: ['work'] } });
  return async (load) => (await fetch(server.url, { method: 'POST', body: JSON.stringify(load) })).json();
}

/** @returns {Promise<Run>} */
async function nats() {
  await startNodes([inBench('peers/nats-responder.mjs'), url], /ready/);
  const connection = await connect({ servers: url });
  /** @type {(text: string) => Promise<string>} */
  const echo = async (text) => (await connection.request('work', text, { timeout: 60_000 })).string();
  return (load) => keepCalling(echo, load);
}

const run = await { pentaloop, nats }[subject]();
for (let calls = 0; waits[0] === '0' && calls < WARM_CALLS;) {
  calls += (await run({ callers: 32, durationMs: WARM_UP_MS })).count;
}
await run({ callers: Number(callers), durationMs: WARM_UP_MS });
const before = usageOf(process.pid).runMs;
const { count, ...figures } = await run({ callers: Number(callers), durationMs: Number(process.env.DURATION_MS) });
console.log(JSON.stringify({ ...figures, cpuUs: ((usageOf(process.pid).runMs - before) * 1000) / count }));
process.exit();
