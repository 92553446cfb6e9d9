// Starts programs on given CPUs, and makes sure that none outlives the run.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { PATH } from './install.mjs';

/**
 * @typedef {object} Launched
 * @property {number} pid
 * @property {() => string} stdout
 * @property {() => string} stderr Its last few thousand characters.
 * @property {() => boolean} running
 * @property {Promise<number | string>} ended The exit code, or the signal's name.
 * @property {(signal: NodeJS.Signals) => void} signal To its whole process group.
 */

/** @type {Set<Launched>} */
const living = new Set();
/** @type {string | undefined} */
let scratch;

process.on('exit', () => {
  for (const launched of living) launched.signal('SIGKILL');
  if (scratch) rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => process.exit(128 + constants.signals[name]));

/** @returns {string} an empty folder, removed at exit */
export function scratchDir() {
  scratch ??= mkdtempSync(join(tmpdir(), 'pentaloop-bench-'));
  return mkdtempSync(join(scratch, 'd'));
}

/**
 * @param {string[]} command
 * @param {number[]} cpus
 * @param {Record<string, string>} [env]
 * @returns {Launched}
 */
export function launch(command, cpus, env = {}) {
  const child = spawn('taskset', ['--cpu-list', cpus.join(','), ...command], {
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: { ...process.env, PATH, NODE_ENV: 'production', ...env },
  });
  let [stdout, stderr] = ['', ''];
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr = (stderr + text).slice(-4000)));
  /** @type {Launched} */
  const launched = {
    pid: child.pid,
    stdout: () => stdout,
    stderr: () => stderr,
    running: () => living.has(launched),
    ended: new Promise((resolve) => child.on('close', (code, signal) => resolve(code ?? signal))),
    signal(name) {
      try {
        if (living.has(launched)) process.kill(-child.pid, name);
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    },
  };
  living.add(launched);
  child.on('exit', () => {
    launched.signal('SIGKILL');
    living.delete(launched);
  });
  return launched;
}

/**
 * Waits for a program to succeed.
 * @param {Launched} launched
 * @param {number} [limitMs]
 * @returns {Promise<string>} its standard output
 */
export async function outputOf(launched, limitMs = 120_000) {
  const timer = setTimeout(() => launched.signal('SIGKILL'), limitMs);
  const status = await launched.ended;
  clearTimeout(timer);
  if (status !== 0) throw new Error(`a program ended with ${status}\n${launched.stderr() || launched.stdout()}`);
  return launched.stdout();
}
