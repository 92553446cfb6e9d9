import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort, request, scratch, spawnCli, spawnNode, until } from '../support/index.mjs';
import { secureClient } from '../tls/support.mjs';

export const here = fileURLToPath(new URL('.', import.meta.url));
export const HOST = '127.0.0.1';

/** @type {(name: string) => string} */
export const app = (name) => path.join(here, 'apps', name);

/** A temporary folder in which the programs are installed. */
export function project(t, files) {
  const dir = scratch(t, files);
  fs.rmSync(path.join(dir, 'node_modules'), { recursive: true });
  fs.symlinkSync(path.join(here, 'node_modules'), path.join(dir, 'node_modules'));
  return dir;
}

/** With MANAGED=1, a loop is in front of each program. Where a check sets the copies, the flag leaves them alone. */
function flagsOfMode(args) {
  if (!process.env.MANAGED) return [];
  return args.includes('--workers') || args.includes('--model') ? ['--cache'] : ['--model', 'amped', '--workers', '1'];
}

/**
 * Runs a program on a free port, which it finds in $PORT or in place of `PORT` among its arguments, until it answers.
 * @param {import('tap').Test} t
 * @param {string[]} args of `pentaloop run`
 * @param {{ cwd?: string, env?: object, probe?: string, underNode?: boolean, ca?: string }} [options]
 */
export async function start(t, args, { cwd = here, env, probe = '/', underNode, ca } = {}) {
  const port = await freePort(HOST);
  const given = args.map((arg) => arg.replace('PORT', port));
  const options = { cwd, env: { PORT: port, ...env } };
  const run = underNode ? spawnNode(t, given, options) : spawnCli(t, ['run', ...flagsOfMode(args), ...given], options);
  const server = Object.assign(run, { port, url: ca ? `https://localhost:${port}` : `http://${HOST}:${port}` });
  const ask = async () =>
    ca ? (await secureClient(t, server, { ca, servername: 'localhost' })).request(probe) : request(server, probe);
  await until(async () => run.done || (await ask().catch(() => false)), 'the program', 120_000);
  if (run.done) throw new Error(`it has ended\n${run.stdout}\n${run.stderr}`);
  t.notMatch(run.stderr, 'Node itself serves', 'it is on the native loop');
  return server;
}

/** @type {(url: string, value: unknown, headers?: object) => Promise<Response>} */
export const post = (url, value, headers) =>
  fetch(url, {
    method: 'POST',
    body: JSON.stringify(value),
    headers: { 'Content-Type': 'application/json', ...headers },
  });

/** Calls at once. In managed mode, requests that come one by one would all go to the first copy that is idle. */
export const inCrowd = (call) => Promise.all(Array.from({ length: 12 }, call));

/** Waits until at least `count` copies have answered `target` with their numbers. */
export async function allUp(server, count, target = '/copy') {
  const seen = new Set();
  const ask = async () => seen.add((await request(server, target)).text);
  await until(() => inCrowd(ask).then(() => seen.size >= count), 'all copies');
}

/** A client that keeps its cookies. Each request has a connection of its own. */
export function visitor(server) {
  const cookies = new Map();
  async function send(target, { headers, ...init } = {}) {
    const Cookie = [...cookies.values()].join('; ');
    const reply = await fetch(server.url + target, { ...init, headers: { Cookie, Connection: 'close', ...headers } });
    for (const line of reply.headers.getSetCookie()) cookies.set(line.split('=')[0], line.split(';')[0]);
    return { status: reply.status, headers: reply.headers, body: Buffer.from(await reply.arrayBuffer()) };
  }
  return {
    server,
    send,
    get: async (target) => JSON.parse((await send(target)).body),
    status: async (target) => (await send(target)).status,
  };
}
