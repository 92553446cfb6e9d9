// Two instances behind a real proxy, with the configuration that docs/deployment.md shows.
import t from 'tap';
import { digest, ownHost as host, request, start, traffic, until } from '../support/index.mjs';
import { skipWithout, startProxy } from './support.mjs';

const app = new URL('./apps/who.mjs', import.meta.url);
const clientAddress = '127.0.0.2';

for (const [program, reports] of Object.entries({ nginx: 'forwardedFor', haproxy: 'address' })) {
  await t.test(`a rolling restart behind ${program}`, { skip: skipWithout(program) }, async (t) => {
    const launch = (name, model, port) =>
      start(t, app, { host, port, model, workers: 2, data: { name }, proxyProtocol: program === 'haproxy' });
    const old = await Promise.all([launch('old 0', 'symped', 0), launch('old 1', 'amped', 0)]);
    const front = { ...(await startProxy(t, program, old)), localAddress: clientAddress };

    const body = 'é'.repeat(200_000);
    t.equal(digest((await request(front, '/', { body })).json.body), digest(body), 'a body passes both ways');

    const load = traffic(t, front, () => '/?ms=5', { clients: 8 });
    const serving = (name) => until(() => load.results.some(({ text }) => text?.includes(name)), `${name} to serve`);
    await Promise.all([serving('old 0'), serving('old 1')]);
    for (const [index, server] of old.entries()) {
      const { model, port } = server;
      await server.close();
      await load.advance(40);
      await launch(`new ${index}`, model, port);
      await serving(`new ${index}`);
    }
    const results = await load.stop();
    t.same(
      results.filter(({ status }) => status !== 200),
      [],
      `none of ${results.length} requests failed`,
    );
    t.same([...new Set(results.map(({ text }) => JSON.parse(text)[reports]))], [clientAddress], "the client's address");
  });
}
