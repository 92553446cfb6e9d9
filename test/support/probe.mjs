// The app's side of journal.mjs. Files work alike from threads and processes, and while a worker is stuck or dying.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { threadId } from 'node:worker_threads';

const pollMs = 5;
const sleeper = new Int32Array(new SharedArrayBuffer(4));
let dir;

/** Differs between any two workers, a replacement included. */
export const worker = `${process.pid}/${threadId}`;

/** Call it from `init`, or use it as `init`. */
export function attach({ data }) {
  dir = data.journal;
}

export function note(event, details) {
  fs.appendFileSync(path.join(dir, 'events'), `${JSON.stringify({ event, worker, pid: process.pid, ...details })}\n`);
}

/** A journal that is gone counts as open, so that a failed test leaves no worker waiting. */
export function isOpen(name) {
  return fs.existsSync(path.join(dir, `gate-${name}`)) || !fs.existsSync(dir);
}

/** Waits until the test opens the gate. The worker stays free. */
export async function gate(name) {
  while (!isOpen(name)) await sleep(pollMs);
}

/** Holds the worker's thread until the test opens the gate, without taking a CPU from other tests. */
export function block(name) {
  while (!isOpen(name)) Atomics.wait(sleeper, 0, 0, pollMs);
}
