import t from 'tap';
import { httpApp } from '../conformance/apps/index.mjs';
import { Client, range, startProbed, underModels } from '../support/index.mjs';

// Many times what the queues hold, and few enough for the usual limit on descriptors.
const CLIENTS = 400;
const limits = { queue: 4 };
// BurstController::kSlack. Workers that lose their CPU for longer are overloaded, and a busy machine may do that.
// On a quiet one, bench/scenarios/burst.mjs allows no refusal at all.
const SLACK_MS = 200;

underModels(t, ['amped', 'seda'], async (t, variant) => {
  const { server } = await startProbed(t, httpApp, { ...variant.options, limits, socket: { backlog: CLIENTS } });
  const clients = await Promise.all(range(CLIENTS).map(() => Client.connect(server)));
  t.teardown(() => clients.forEach((client) => client.destroy()));
  // A worker's first requests are slow, as their code is yet to be compiled.
  for (const client of clients) await client.request('/');
  const from = performance.now();
  const timed = ({ status }) => ({ status, ms: performance.now() - from });
  const replies = await Promise.all(clients.map((client) => client.request('/').then(timed)));
  const wrong = replies.filter(({ status, ms }) => status !== 200 && (status !== 503 || ms < SLACK_MS));
  t.same(wrong, [], 'a burst that drains at once is no overload');
});
