// V8 is asked whether the objects of a request have hidden classes. As dictionaries they cost much more.
import t from 'tap';
import { appFile, connect, range, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { startProgram } from './support.mjs';

const { ca, own } = certificates(t);
const file = appFile(
  t,
  `import http from 'node:http';
  import https from 'node:https';
  import v8 from 'node:v8';
  import express from '${import.meta.resolve('express')}';
  v8.setFlagsFromString('--allow-natives-syntax');
  const isQuick = new Function('object', 'return %HasFastProperties(object)');
  const areAlike = new Function('one', 'other', 'return %HaveSameMap(one, other)');
  const held = [];
  function handle(req, res) {
    const { socket } = req;
    if (req.url === '/hold') held.push(socket);
    // Once this request is garbage, as on a server that has only a health check now and then.
    else socket.on('close', () => setTimeout(() => console.log('collected', [gc(), gc(), gc()].length), 5));
    const slow = Object.entries({ req, res, socket, server }).filter(([, object]) => !isQuick(object));
    res.end(JSON.stringify({ slow: slow.map(([name]) => name), alike: held.every((each) => areAlike(each, socket)) }));
  }
  const { KIND } = process.env;
  const listener = KIND === 'express' ? express().use(handle) : handle;
  const server = KIND === 'https' ? https.createServer(${JSON.stringify(own.identity)}, listener) : http.createServer(listener);
  server.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`,
);

for (const KIND of ['http', 'https', 'express']) {
  t.test(`${KIND}: collections between the first requests leave no object slow`, async (t) => {
    const server = await startProgram(t, ['--expose-gc', file], { env: { KIND } });
    const open = () =>
      KIND === 'https' ? secureClient(t, server, { ca, servername: 'localhost' }) : connect(t, server);
    for (const count of range(9)) {
      const client = await open();
      t.same((await client.request('/')).json.slow, []);
      client.socket.destroy();
      await until(() => server.stdout.match(/collected/g)?.length > count);
    }
    const [one, other] = [await open(), await open()];
    // A socket's first request adds to it.
    for (const client of [one, other, one]) await client.request('/hold');
    t.same((await other.request('/hold')).json, { slow: [], alike: true });
  });
}
