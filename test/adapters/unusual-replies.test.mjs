import t from 'tap';
import { appFile, connect, eachServer, KiB } from '../support/index.mjs';

const from = (name) => JSON.stringify(import.meta.resolve(name));
// The replies come from timers, where an exception would end the worker.
const source = `import express from ${from('express4')};
  const replies = {
    length: (req, res) => res.setHeader('Content-Length', req.query.length).end('a,b'),
    status: (req, res) => res.writeHead(Number(req.query.status), 'Très bien').end('a,b'),
    huge: (req, res) => res.setHeader('X-Huge', 'x'.repeat(${100 * KiB})).write('a', () => res.end('b')),
  };
  console.error = () => {};
  export default express()
    .disable('x-powered-by')
    .get('/:how', (req, res) => setImmediate(replies[req.params.how], req, res));`;

await t.test('what node:http would send ends no worker', (t) =>
  eachServer(t, appFile(t, source), {}, async (t, { server }) => {
    const client = await connect(t, server);
    for (const length of ['%203%20', 'NaN', '', '-1', '3.0', '3,3', '1'.repeat(20)]) {
      t.match(await client.request(`/length?length=${length}`), { status: 200, text: 'a,b' }, `length ${length}`);
    }
    for (const status of [299, 600, 999]) {
      t.match(await client.request(`/status?status=${status}`), { status, text: 'a,b' });
    }
    t.equal((await client.request('/huge')).status, 500, 'headers past the limit');
    t.equal((await client.request('/status?status=200')).status, 200);
  }),
);
