import t from 'tap';
import { appFile, connect, eachServer, KiB, spawnCli } from '../support/index.mjs';

const from = (name) => JSON.stringify(import.meta.resolve(name));
// The replies come from timers, where an exception would end the worker.
const source = `import express from ${from('express4')};
  const name = (req) => 'attachment; filename="' + req.query.name + '"';
  const replies = {
    attachment: (req, res) => res.attachment('menü.csv').send('a,b'),
    set: (req, res) => res.setHeader('Content-Disposition', name(req)).end('a,b'),
    list: (req, res) => res.setHeader('Content-Disposition', [name(req)]).end(Buffer.from('a,b')),
    object: (req, res) => res.writeHead(200, { 'Content-Disposition': name(req), 'Content-Length': 3 }).end('a,b'),
    flat: (req, res) => res.writeHead(200, ['Content-Disposition', name(req), 'Content-Length', 3]).end('a,b'),
    streamed: (req, res) => res.setHeader('Content-Disposition', name(req)).write('a,b', () => res.end()),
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
    const disposition = async (target) => {
      const reply = await fetch(server.url + target);
      return [reply.status, await reply.text(), reply.headers.get('content-disposition')];
    };
    t.same(await disposition('/attachment'), [200, 'a,b', 'attachment; filename="menü.csv"']);
    // The last is UTF-8 for characters whose low bytes are CR and LF.
    for (const name of ['menü', ...['文件', '\u010d\u010a'].map((each) => Buffer.from(each).toString('latin1'))]) {
      for (const how of ['set', 'list', 'object', 'flat', 'streamed']) {
        const wanted = [200, 'a,b', `attachment; filename="${name}"`];
        t.same(await disposition(`/${how}?name=${encodeURIComponent(name)}`), wanted, how);
      }
    }
    for (const length of ['%203%20', 'NaN', '', '-1', '3.0', '3,3', '1'.repeat(20)]) {
      t.match(await client.request(`/length?length=${length}`), { status: 200, text: 'a,b' }, `length ${length}`);
    }
    for (const status of [299, 600, 999]) {
      t.match(await client.request(`/status?status=${status}`), { status, text: 'a,b' });
    }
    t.equal((await client.request('/huge')).status, 500, 'headers past the limit');
    t.equal((await client.request('/attachment')).status, 200);
  }),
);

await t.test('a private part of Node that has changed stops the start', async (t) => {
  const changes = {
    _addHeaderLines: 'http.IncomingMessage.prototype._addHeaderLines = () => {}',
    _dump: 'delete http.IncomingMessage.prototype._dump',
    _storeHeader: 'http.ServerResponse.prototype._implicitHeader = () => {}',
  };
  for (const [name, change] of Object.entries(changes)) {
    const app = appFile(t, `import http from 'node:http'; ${change}; export default (req, res) => res.end();`);
    const args = ['serve', app, '--host', '127.0.0.1', '--port', '0', '--model', 'sped'];
    const { code, stderr } = await spawnCli(t, args).exit();
    t.ok(code > 0);
    t.match(stderr, new RegExp(`${name}.* Node ${process.version} has changed`));
  }
});
