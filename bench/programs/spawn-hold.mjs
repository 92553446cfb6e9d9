// How long starting a program holds the calling thread, in a process of 1 GB. The argument picks the call.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { run } from '../../dist/io/index.js';

const start = { run: () => run('true'), spawn: () => once(spawn('true'), 'close') }[process.argv[2]];
const ballast = Array.from({ length: 16 }, () => Buffer.alloc(64 * 1024 * 1024, 1));

const [calls, busy] = [[], []];
for (const end = performance.now() + Number(process.env.DURATION_MS); performance.now() < end;) {
  const [started, before] = [performance.now(), performance.eventLoopUtilization()];
  const ended = start();
  calls.push(performance.now() - started);
  await ended;
  // The call, and whatever the thread had to do later on its behalf.
  busy.push(performance.eventLoopUtilization(before).active);
}

/** @type {(values: number[]) => number} */
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
if (process.memoryUsage.rss() < ballast.length * ballast[0].length) throw new Error('the ballast is not resident');
console.log(JSON.stringify({ callMs: median(calls), heldMs: median(busy) }));
