// Tests find the lines that block by the comments at their ends.
import { execSync } from 'node:child_process';
import { pbkdf2Sync } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { call, forward } from 'pentaloop';
import { attach, block, gate, isOpen, note } from '../../support/probe.mjs';

const sleeper = new Int32Array(new SharedArrayBuffer(4));
let data;
let sampled;

/** Blocks without taking a CPU, so it lasts as long on a loaded machine. */
function nap(ms = 300) {
  Atomics.wait(sleeper, 0, 0, ms); // nap
  return 'held';
}

function spin(ms) {
  for (const end = performance.now() + ms; performance.now() < end;);
}

/** Sets `sampled` when the watcher comes for the stack, which it does through a property of `process`. */
function awaitSample() {
  const key = Object.getOwnPropertySymbols(process).find((key) => key.description?.startsWith('pentaloop.probe.'));
  const probe = process[key];
  Object.defineProperty(process, key, { get: () => ((sampled = true), probe) });
  sampled = false;
}

/** These stalls last until the test ends them. Only the line that is to be blamed runs before the stack is taken. */
function untilReleased(pause) {
  while (!isOpen('stall')) pause();
  rmSync(`${data.journal}/gate-stall`, { force: true });
  return 'held';
}

function hold() {
  awaitSample();
  while (!sampled) Atomics.wait(sleeper, 0, 0, 20); // hold
  return untilReleased(() => nap(20));
}

function compute() {
  awaitSample();
  while (!sampled) performance.now(); // spin
  return untilReleased(() => {});
}

function hash() {
  awaitSample();
  while (!sampled) pbkdf2Sync('a', 'b', 500_000, 32, 'sha256'); // hash
  return untilReleased(() => nap(20));
}

/** A stall's stack is taken once, and on a loaded machine that may be during the note. So one line calls both. */
function stick() {
  note('stuck');
  block('stuck');
  return 'free';
}

export const make = (staged) => ({
  async init(context) {
    attach(context);
    ({ data } = context);
    if (data.slowEnds) nap();
    if (data.gatedInit || (data.gatedRestart && isOpen('has-started'))) await gate('init');
  },
  dispose: () => void (data.slowEnds && nap()),
  routes: {
    'GET /': () => 'ok',
    'GET /fixed': 'ok',
    'GET /hold': (req) => (req.query.has('ms') ? nap(Number(req.query.get('ms'))) : hold()),
    'GET /people/:name': () => hold(),
    'GET /spin': () => compute(),
    'GET /exec': (req) => execSync('cat "$FILE"', { env: { ...process.env, FILE: req.query.get('file') } }), // exec
    'GET /read': (req) => readFileSync(req.query.get('file'), 'utf8'), // read
    'GET /hash': () => hash(),
    'GET /later/:id': async () => {
      await sleep(1);
      return hold();
    },
    'GET /timer': () => {
      setTimeout(hold, 20);
      return 'set';
    },
    'GET /yielding': async () => {
      note('yields');
      for (const end = performance.now() + 300; performance.now() < end; await nextTurn()) spin(2);
      return 'ok';
    },
    'GET /stuck': () => stick(), // stuck
    'GET /waiting': async () => {
      note('waiting');
      await gate('waiting');
      return 'ok';
    },
    'GET /files': async (req) => {
      await writeFile(`${data.journal}/file`, 'written');
      return (await readFile(`${data.journal}/file`, 'utf8')) + (await readFile(req.query.get('file'), 'utf8'));
    },
    'GET /signal': (req) => String(process.kill(Number(req.query.get('pid')), 'SIGUSR2')),
    'GET /forward': (req) => forward(req.query.get('stage'), ''),
    'GET /call': () => call('slow', ''),
    'GET /exit': () => process.exit(1),
  },
  async http(req) {
    if (req.path === '/missing') return { status: 404 };
    await sleep(1);
    return hold();
  },
  ...(staged && {
    stages: {
      slow: { handle: () => hold(), workers: 1 },
      'a "b"\\\n': { handle: () => 'odd', workers: 1 },
      stuck: { handle: () => stick(), workers: 1 },
      fatal: { handle: () => process.exit(1), workers: 1 },
    },
  }),
});

export default make(false);
