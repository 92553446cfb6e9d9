// The configurations in docs/deployment.md are safe as they are printed.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { connect, ownHost as host, request, scratch, start, startCli, until } from '../support/index.mjs';
import { skipWithout, startProxy } from './support.mjs';

const mortal = fileURLToPath(new URL('./apps/mortal.mjs', import.meta.url));

/** Has the first of two servers that takes an order die before it answers. `reused` says by which connection. */
async function orderOnce(t, program, method, reused) {
  const cwd = scratch(t, { ledger: '' });
  const ledger = path.join(cwd, 'ledger');
  // With the worker as a thread, the whole server dies with it.
  const options = { model: 'sped', isolation: 'thread', proxyProtocol: program === 'haproxy', data: { ledger } };
  fs.writeFileSync(path.join(cwd, 'config.json'), JSON.stringify({ ...options, host, port: 0 }));
  const servers = await Promise.all(
    [0, 1].map(() => startCli(t, ['serve', mortal, '--config', 'config.json'], { cwd })),
  );
  const front = await startProxy(t, program, servers);
  const warm = await connect(t, front);
  const seen = new Set();
  await until(async () => seen.add((await warm.request('/')).text).size === 2, 'both servers to be in use');
  const client = reused ? warm : await connect(t, front);
  const reply = await client
    .request('/order', { method, ...(method !== 'GET' && { body: 'one book' }) })
    .catch(() => {});
  await until(() => servers.some(({ done }) => done), 'a server to die');
  return { answered: reply?.status === 200, runs: fs.readFileSync(ledger, 'utf8').split('\n').length - 1 };
}

for (const program of ['nginx', 'haproxy']) {
  const skip = skipWithout(program);

  for (const [method, reused] of [
    ['POST', false],
    ['POST', true],
    ['PATCH', false],
  ]) {
    const name = `${program} does not repeat a ${method} that took effect, on a ${reused ? 'used' : 'new'} connection`;
    await t.test(name, { skip }, async (t) => {
      t.same(await orderOnce(t, program, method, reused), { answered: false, runs: 1 });
    });
  }

  await t.test(`${program} gives a GET to the other server`, { skip }, async (t) => {
    t.same(await orderOnce(t, program, 'GET', false), { answered: true, runs: 2 });
  });

  await t.test(`behind ${program}, a client cannot say where it comes from`, { skip }, async (t) => {
    const app = { http: (req) => ({ json: req.headers }) };
    const server = await start(t, app, { host, proxyProtocol: program === 'haproxy' });
    const front = { ...(await startProxy(t, program, [server, server])), localAddress: '127.0.0.2' };
    const names = ['For', 'Proto', 'Host'].map((name) => `X-Forwarded-${name}`).concat('X-Real-IP', 'Forwarded');
    const { json } = await request(front, '/', { headers: Object.fromEntries(names.map((name) => [name, 'forged'])) });
    t.notMatch(JSON.stringify(json), 'forged');
    t.same([json['x-forwarded-for'], json['x-forwarded-proto']], ['127.0.0.2', 'http']);
  });
}
