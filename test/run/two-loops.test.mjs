// Two loops that share one table, each on its thread, while the program's thread acts on them. It also runs under TSan.
import t from 'tap';
import { connect, freePort, range, request, until } from '../support/index.mjs';
import { programFile, startProgram } from './support.mjs';

t.test('sessions hold across ports, while connections are closed, and up to the end', async (t) => {
  const other = { host: '127.0.0.1', port: await freePort('127.0.0.1') };
  const args = ['--workers', '2', '--sticky', 'header:Session-Id', programFile('two-ports.cjs')];
  const server = await startProgram(t, args, { env: { OTHER_PORT: other.port } });
  for (const port of [server, other]) await until(async () => (await request(port, '/')).json.copy === '1');
  const copies = new Set();

  /** Opens a session at one port, and says whether the other port finds it. */
  async function crosses(first, second) {
    const { headers, json } = await first.request('/');
    copies.add(json.copy);
    return (await second.request('/', { headers: { 'Session-Id': headers['session-id'] } })).json.known;
  }
  const found = await Promise.all(
    range(8).map(async () => {
      const [one, two] = [await connect(t, server), await connect(t, other)];
      const results = [];
      for (const round of range(20)) results.push(await (round % 2 ? crosses(one, two) : crosses(two, one)));
      return results;
    }),
  );
  t.same(found.flat(), Array(160).fill(true));
  t.same([...copies].sort(), ['0', '1']);

  /** Sends requests until the server closes the connection. */
  async function busyClient(target) {
    const client = await connect(t, target);
    await client.request('/');
    const round = async () => ((await crosses(client, client)) ? undefined : 'a session was lost');
    // Anything but a reply or a close is no JSON, and has no code.
    return { ended: until(() => round().catch(({ code }) => code)) };
  }
  const [kept, closed] = [await busyClient(server), await busyClient(other)];
  server.child.kill('SIGUSR2');
  t.equal(await closed.ended, 'CLOSED_EARLY');
  const alongside = await connect(t, server);
  t.ok(await crosses(alongside, alongside));
  server.child.kill('SIGTERM');
  t.equal(await kept.ended, 'CLOSED_EARLY');
  t.equal((await server.exit()).code, 0);
});

t.test('requestTimeout holds for a head that no copy has seen yet', async (t) => {
  const args = ['--workers', '2', '--model', 'amped', programFile('impatient.cjs')];
  const client = await connect(t, await startProgram(t, args));
  client.write('GET / HT');
  t.equal((await client.head()).status, 408);
});
