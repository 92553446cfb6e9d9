// Runs `pentaloop profile` for as long as a test needs, and reads what it prints.
import { request, spawnCli, until } from '../support/index.mjs';

/** Resolves once every thread samples. `finish()` is Ctrl-C, and resolves with the outcome and its `rows`. */
export async function startProfile(t, server, ...flags) {
  const run = spawnCli(t, ['profile', String(server.pid), '--duration-ms', '60000', ...flags], { cwd: server.cwd });
  await until(() => run.stderr.includes('Sampling') || run.done, 'the sampling to begin');
  if (run.done) throw new Error(`it has ended: ${run.stderr}`);
  run.finish = async () => {
    run.child.kill('SIGINT');
    const outcome = await run.exit();
    return { ...outcome, rows: rowsIn(outcome.stdout) };
  };
  return run;
}

/** By name, each with its `share` in per cent and the lines of its `functions`. */
export function rowsIn(text) {
  const rows = text.matchAll(/^ *([\d.]+)% +[\d.]+ \w+ {2}(\S.*)((?:\n.+)*)/gm);
  return Object.fromEntries(
    Array.from(rows, ([, share, name, functions]) => [name, { share: Number(share), functions }]),
  );
}

/** Asks for each in turn, so many times over. */
export async function visit(server, rounds, ...targets) {
  for (let round = 0; round < rounds; round++) {
    for (const target of targets) {
      const [path, method = 'GET'] = target.split(' ').reverse();
      const { status } = await request(server, path, { method });
      if (status !== 200) throw new Error(`${target} gave ${status}`);
    }
  }
}

/**
 * For work.js, in the place of that of live-servers.mjs. `spin` uses CPU, where a clock would also count the waits for
 * one. Nothing on the stack of `later` tells whose it is.
 */
export const WORK = `const fs = require('node:fs');
const { routeRegistry } = require('./node_modules/pentaloop/dist/bridge/route-registry.js');
exports.spin = function spin(ms) {
  const start = routeRegistry.ownTimes().ranMs;
  for (let sum = 0; routeRegistry.ownTimes().ranMs < start + ms; ) for (let i = 0; i < 2e5; i++) exports.sum = sum = (sum * 31 + i) | 0;
  return routeRegistry.ownTimes().ranMs - start;
};
exports.later = async function later(ms) {
  await new Promise((resolve) => setTimeout(resolve, 1));
  return exports.spin(ms);
};
exports.hold = function hold() {
  fs.writeFileSync('held', '');
  while (fs.existsSync('held')) exports.spin(1);
};`;
