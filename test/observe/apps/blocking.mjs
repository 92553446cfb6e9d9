// Tests find the lines that block by the comments at their ends.
import { execSync } from 'node:child_process';
import { pbkdf2Sync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { call, forward } from 'pentaloop';
import { attach, block, gate, note } from '../../support/probe.mjs';

const sleeper = new Int32Array(new SharedArrayBuffer(4));
let data;

/** Blocks without taking a CPU, so it lasts as long on a loaded machine. */
function hold(ms = 300) {
  Atomics.wait(sleeper, 0, 0, ms); // hold
  return 'held';
}

function spin(ms) {
  for (const end = performance.now() + ms; performance.now() < end;); // spin
  return 'spun';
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
    if (data.slowEnds) hold();
    if (data.gatedInit) await gate('init');
  },
  dispose: () => void (data.slowEnds && hold()),
  routes: {
    'GET /': () => 'ok',
    'GET /fixed': 'ok',
    'GET /hold': (req) => hold(Number(req.query.get('ms') ?? 300)),
    'GET /spin': (req) => spin(Number(req.query.get('ms'))),
    'GET /exec': () => execSync('sleep 0.3'), // exec
    'GET /read': (req) => readFileSync(req.query.get('file'), 'utf8'), // read
    'GET /hash': (req) => pbkdf2Sync('a', 'b', Number(req.query.get('rounds')), 32, 'sha256'), // hash
    'GET /later/:id': async () => {
      await sleep(1);
      return hold();
    },
    'GET /timer': () => {
      setTimeout(hold, 20);
      return 'set';
    },
    'GET /yielding': async () => {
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
      fatal: { handle: () => process.exit(1), workers: 1 },
    },
  }),
});

export default make(false);
