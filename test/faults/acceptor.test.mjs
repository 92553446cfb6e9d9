import t from 'tap';
import { connect, startProbed, underModels } from '../support/index.mjs';
import { faultyApp, stick } from './apps/index.mjs';

t.test('a stuck loop whose inbox is full keeps no connection from the others', (t) =>
  underModels(t, ['symped', 'symped-process'], async (t, { options }) => {
    const probed = await startProbed(t, faultyApp, { ...options, accept: 'acceptor' });
    const stuck = await stick(t, probed, 'stuck');
    // On Linux, an inbox takes 278 by default.
    const clients = [];
    while (clients.length < 600) clients.push(await connect(t, probed.server));
    const replies = clients.slice(-4).map((client) => client.request('/worker'));
    t.not((await Promise.any(replies)).text, stuck.worker);
    probed.journal.open('stuck');
    await Promise.all(replies);
  }),
);
