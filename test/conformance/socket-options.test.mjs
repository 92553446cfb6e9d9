import { features } from 'pentaloop/sys';
import t from 'tap';
import {
  connect,
  eachServer,
  request,
  sleep,
  start,
  startProbed,
  underModels,
  until,
  range,
} from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

// A portable build on Linux lacks what macOS lacks.
const linux = process.platform === 'linux' && features.pin;
const app = { http: () => 'hello' };
const socket = {
  noDelay: false,
  lingerMs: 0,
  keepAliveMs: 10_000,
  keepAliveIntervalMs: 2000,
  keepAliveProbes: 3,
  backlog: 64,
  receiveBufferBytes: 65_536,
  sendBufferBytes: 65_536,
  ...(linux && { congestion: 'reno', deferAcceptMs: 30_000 }),
};

t.test('options reach the sockets of every model', (t) =>
  eachServer(t, httpApp, { socket, pin: linux }, async (t, { server }) => {
    const client = await connect(t, server);
    if (linux) t.equal(await sleep(100).then(() => server.stats().accepted), 0, 'deferAcceptMs waits for data');
    t.equal((await client.request('/')).text, 'hello');
    // Only now, since libuv takes a reset that it finds together with data for an orderly end.
    client.end();
    await client.rest();
    t.equal(client.error?.code, 'ECONNRESET', 'lingerMs: 0 makes a close a reset');
  }),
);

t.test('an unknown congestion algorithm is refused by name', async (t) => {
  await t.rejects(start(t, app, { socket: { congestion: 'nonesuch' } }), /socket\.congestion/);
});

t.test('an option that the platform lacks is refused by name', { skip: linux && 'Linux has them all' }, async (t) => {
  await t.rejects(start(t, app, { socket: { deferAcceptMs: 1000 } }), {
    code: 'ENOTSUP',
    message: /socket\.deferAcceptMs/,
  });
});

t.test('one acceptor picks the least loaded loop', (t) =>
  underModels(t, ['symped', 'symped-process'], async (t, { options }) => {
    const { server } = await startProbed(t, httpApp, { ...options, accept: 'acceptor' });
    let evenCount = 0;
    for (const pair of range(20)) {
      for (const n of [2 * pair, 2 * pair + 1]) {
        t.equal((await (await connect(t, server)).request(`/say/${n}`)).text, `${n}`);
      }
      await until(() => server.stats().connections === 2 * pair + 2);
      if (server.stats().workers.every(({ connections }) => connections === pair + 1)) evenCount++;
      // A loop that has had no CPU for 20 ms is passed over until it has answered a probe, and then catches up.
      else await sleep(100);
    }
    t.ok(evenCount >= 12, `the loops are even after ${evenCount} pairs of 20, where chance would make it 4`);
    t.equal((await request(server, '/fixed')).text, 'fixed');
  }),
);
