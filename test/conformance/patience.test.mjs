// What the default timeouts must let through. `npm run scale` has the minute-long wait of a load balancer.
import t from 'tap';
import { connect, eachServer, sleep } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

t.jobs = 6;

eachServer(t, httpApp, {}, async (t, { server, journal }) => {
  const [idle, slow, events] = [await connect(t, server), await connect(t, server), await connect(t, server)];
  await idle.request('/');
  slow.send('/held?id=late');
  events.send('/events?id=late');
  await journal.seen('held', { id: 'late' });
  await sleep(12_000);
  journal.open('late');
  t.equal((await slow.reply()).text, 'released', 'a handler that takes 12 s');
  t.equal((await events.reply()).text, 'data: first\n\ndata: last\n\n', 'an event stream as quiet');
  t.equal((await idle.request('/')).text, 'hello', 'a connection as idle');
});
