import t from 'tap';
import { httpApp } from '../conformance/apps/index.mjs';
import { Client, range, startProbed, underModels } from '../support/index.mjs';

// Many times what the queues hold, and few enough for the usual limit on descriptors.
const CLIENTS = 400;
const limits = { queue: 4 };

underModels(t, ['amped', 'seda'], async (t, variant) => {
  const { server } = await startProbed(t, httpApp, { ...variant.options, limits, socket: { backlog: CLIENTS } });
  const clients = await Promise.all(range(CLIENTS).map(() => Client.connect(server)));
  t.teardown(() => clients.forEach((client) => client.destroy()));
  // A worker's first requests are slow, as their code is yet to be compiled.
  for (const client of clients) await client.request('/');
  const replies = await Promise.all(clients.map((client) => client.request('/')));
  t.same(new Set(replies.map(({ status }) => status)), new Set([200]), 'a burst that drains at once is no overload');
});
