import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { format } from 'node:util';
import { madeApp, request, scratch, startProbed, until } from '../support/index.mjs';

export const appUrl = new URL('apps/blocking.mjs', import.meta.url);
export const app = fileURLToPath(appUrl);
export const stagedApp = (t) => madeApp(t, appUrl.href, 'true');

/** The app's `file:line:` that ends in a comment with this word. */
export function lineOf(word) {
  const lines = fs.readFileSync(app, 'utf8').split('\n');
  return `${app}:${lines.findIndex((line) => line.endsWith(`// ${word}`)) + 1}:`;
}

/** A server, with its stalls and what it logs. */
export async function startWatched(t, served, options) {
  const calls = t.capture(console, 'error').calls;
  const { server, journal } = await startProbed(t, served, options);
  const stalls = [];
  server.on('stall', (stall) => stalls.push(stall));
  return {
    server,
    journal,
    stalls,
    log: () => calls.map(({ args }) => format(...args)).join('\n'),
    /** A stall that goes on is reported while it lasts. Only then is it ended, so no watcher can miss it. */
    async stallOf(target, release = () => journal.open('stall')) {
      const before = stalls.length;
      const reply = request(server, target);
      await until(() => stalls.slice(before).some(({ ended }) => !ended), `a stall of ${target}`);
      release();
      await reply;
      return until(() => stalls.slice(before).find(({ ended }) => ended), `the end of the stall of ${target}`);
    },
  };
}

function pipeFrom(t, script) {
  const file = path.join(scratch(t), 'fifo');
  execFileSync('mkfifo', [file]);
  const writer = spawn('sh', ['-c', script, file], { stdio: ['pipe', 'pipe', 'ignore'] });
  t.teardown(() => void writer.kill());
  return { file, writer };
}

/** A file whose reader waits 300 ms for its text. */
export const slowFile = (t) => pipeFrom(t, 'exec >"$0"; sleep 0.3; printf slow').file;

/** A file whose reader waits until `release()`. `opened` resolves once it has a reader. */
export function heldFile(t) {
  const { file, writer } = pipeFrom(t, 'exec 3>"$0"; echo; read line');
  return { file, opened: once(writer.stdout, 'data'), release: () => writer.stdin.end() };
}
