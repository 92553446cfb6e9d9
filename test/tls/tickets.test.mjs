import { createRequire } from 'node:module';
import t from 'tap';
import { appFile, start, underModels, until } from '../support/index.mjs';
import { certificates, secureClient } from './support.mjs';

const { ca, own } = certificates(t);
const tickets = createRequire(import.meta.url)('../../dist/runtime/tls/tickets.js');
const { newTicketKeys } = tickets;
// In place of two hours.
tickets.newTicketKeys = () => newTicketKeys(1000);

const source = `const born = String(Math.random());
  export default { routes: { 'GET /': () => born, 'GET /exit': () => process.exit(1) } };`;

await underModels(t, ['symped', 'symped-process', 'amped'], async (t, { options, asymmetric }) => {
  t.capture(console, 'error');
  const server = await start(t, appFile(t, source), { ...options, tls: own.identity });
  async function visit(session, maxVersion) {
    const client = await secureClient(t, server, { ca, session, maxVersion });
    const { text: worker } = await client.request('/');
    const seen = { worker, resumed: client.socket.isSessionReused(), session: session ?? (await client.session) };
    client.destroy();
    return seen;
  }
  /** A try may straddle a change of keys. */
  const resumesAtBothWorkers = (maxVersion) =>
    until(async () => {
      const first = await visit(undefined, maxVersion);
      const { resumed, worker } = await visit(first.session, maxVersion);
      // Where one loop does all the TLS, it does not matter which worker answers.
      return resumed && (asymmetric || worker !== first.worker);
    });

  for (const version of ['TLSv1.2', 'TLSv1.3']) {
    const { session } = await visit(undefined, version);
    t.ok(await until(async () => !(await visit(session, version)).resumed), `a ticket of ${version} lapses`);
    t.ok(await resumesAtBothWorkers(version), 'and the workers agree on the next keys');
  }

  await (await secureClient(t, server, { ca })).request('/exit').catch(() => {});
  await until(() => server.stats().restarts === 1);
  t.ok(await resumesAtBothWorkers('TLSv1.2'), 'as does a replacement');
});
