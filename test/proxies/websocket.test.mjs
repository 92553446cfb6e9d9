import t from 'tap';
import { digest, ownHost as host, range, request, start } from '../support/index.mjs';
import { open } from '../websocket/client.mjs';
import { skipWithout, startProxy } from './support.mjs';

const app = new URL('./apps/who.mjs', import.meta.url);
const localAddress = '127.0.0.2';

for (const program of ['nginx', 'haproxy']) {
  await t.test(`a WebSocket passes through the manual's ${program}`, { skip: skipWithout(program) }, async (t) => {
    const options = { host, workers: 1, proxyProtocol: program === 'haproxy' };
    const servers = await Promise.all(['sped', 'amped'].map((model) => start(t, app, { ...options, model })));
    const front = await startProxy(t, program, servers);
    const long = 'é'.repeat(200_000);
    // The proxy takes the servers in turn.
    for (const turn of range(2)) {
      const ws = await open(t, { url: `http://${host}:${front.port}` }, '/', { localAddress });
      t.same(await ws.take(1), [localAddress], `connection ${turn} has the client's address`);
      t.equal(digest(await ws.ask(long)), digest(long));
      ws.close(4000);
      t.equal((await ws.closed())[0], 4000);
    }

    if (program !== 'nginx') return;
    const sum = (key) => servers.reduce((total, server) => total + server.stats()[key], 0);
    const before = sum('accepted');
    for (let left = 20; left > 0; left--) await request(front, '/health');
    t.ok(sum('accepted') - before <= 2, 'plain requests share their connections to the servers');
  });
}
