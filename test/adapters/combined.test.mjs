import t from 'tap';
import { request, start } from '../support/index.mjs';

const upgrade = {
  Connection: 'Upgrade',
  Upgrade: 'websocket',
  'Sec-WebSocket-Version': 13,
  'Sec-WebSocket-Key': Buffer.alloc(16).toString('base64'),
};
const handlers = { listener: (req, res) => res.end('app'), fetch: () => new Response('app') };

for (const [name, handler] of Object.entries(handlers)) {
  await t.test(`${name}, beside websocket and routes`, async (t) => {
    const server = await start(t, {
      [name]: handler,
      websocket: { message() {} },
      routes: { '/route': () => 'route' },
    });
    t.equal((await request(server, '/')).text, 'app');
    t.equal((await request(server, '/route')).text, 'route');
    t.equal((await request(server, '/', { headers: upgrade })).status, 101);
  });
}
