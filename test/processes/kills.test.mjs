import fc from 'fast-check';
import { sharedDict } from 'pentaloop/io';
import t from 'tap';
import { MiB, range, request, sleep, start, traffic, underModels, until } from '../support/index.mjs';

const app = new URL('./apps/writer.mjs', import.meta.url);
const seed = Number(process.env.PENTALOOP_SEED ?? 1);
const runs = Number(process.env.PENTALOOP_KILLS ?? 6);
const clients = 3;
const SIZE = 200_000;
const byteOf = (id) => 32 + (Number(id.slice(1)) % 90);

t.test('processes that are killed as they write leave everything usable', (t) =>
  underModels(t, ['amped-process', 'symped-process'], async (t, { options }) => {
    const server = await start(t, app, { ...options, shared: { state: { sizeBytes: 16 * MiB } } });
    const state = sharedDict('state');
    const load = traffic(t, server, (id) => `/write/${byteOf(id)}`, { clients, keepAlive: false });
    const kills = fc.sample(fc.record({ workerId: fc.nat(1), ms: fc.nat(15) }), { seed, numRuns: runs });
    const isWhole = (bytes) => bytes.equals(Buffer.alloc(SIZE, bytes[0]));

    for (const [n, { workerId, ms }] of kills.entries()) {
      const atWork = (worker) => worker.workerId === workerId && worker.requests >= 3;
      const { pid } = await until(() => server.stats().workers.find(atWork), `worker ${workerId} to be at work`);
      await sleep(ms);
      process.kill(pid, 'SIGKILL');
      await until(() => server.stats().restarts > n, `kill ${n}`);
      const torn = range(32).filter((key) => !isWhole(state.get(`key ${key}`)));
      t.same(torn, [], `the dictionary after kill ${n}`);
    }
    await load.advance(20);
    const results = await load.stop();

    const served = results.filter(({ status }) => status === 200);
    const wrong = served.filter(({ id, text }) => text !== String.fromCharCode(byteOf(id)).repeat(SIZE));
    t.equal(wrong.length, 0, 'every reply that came is whole, and its own');
    const lost = results.filter(({ status }) => status !== 200).map(({ status }) => status);
    t.ok(lost.length <= runs * clients && lost.every((status) => /^(500|closed)$/.test(status)), `lost: ${lost}`);
    const writes = state.get('writes');
    t.ok(writes >= served.length && writes <= results.length, 'no count is lost or made twice');
    const heard = await until(async () => {
      await request(server, '/say/last');
      const { json } = await request(server, '/heard');
      return json.last === 'last' && json;
    }, 'the bus to carry one more message');
    t.equal(heard.torn, 0);
    t.equal(server.stats().restarts, runs);
  }),
);
