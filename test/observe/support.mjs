import { execFileSync, spawn } from 'node:child_process';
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
    /** On a loaded machine the watcher can miss a stall, or its stack, so this asks until it has both. */
    stallOf: (target) =>
      until(async () => {
        const before = stalls.length;
        await request(server, typeof target === 'function' ? target() : target);
        const stall = await until(() => stalls.slice(before).find(({ ended }) => ended), 'a stall', 1000).catch(() => {});
        return stall?.location && stall;
      }, `a stall of ${target}`),
  };
}

/** A file whose reader waits 300 ms for its text. */
export function slowFile(t) {
  const file = path.join(scratch(t), 'fifo');
  execFileSync('mkfifo', [file]);
  const writer = spawn('sh', ['-c', 'exec >"$0"; sleep 0.3; printf slow', file], { stdio: 'ignore' });
  t.teardown(() => void writer.kill());
  return file;
}
