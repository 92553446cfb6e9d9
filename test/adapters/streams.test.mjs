// Behind a proxy, the streams of an HTTP/2 connection are different clients'.
import express from 'express';
import t from 'tap';
import { ask, session } from '../http2/support.mjs';
import { start, until } from '../support/index.mjs';

const options = { timeouts: { stallMs: 0 }, http2: true };

async function besideAnother(t) {
  const held = [];
  const app = express().set('env', 'test');
  app.get('/hold', (req, res) => held.push({ socket: req.socket, res }));
  app.get('/throw', (req, res) => {
    res.write('begun');
    throw new Error('on purpose');
  });
  app.get('/end', (req) => req.socket.end());
  app.get('/last', (req, res) => res.end('last', () => req.socket.destroy()));
  const client = await session(t, await start(t, app, options));
  const other = ask(client, '/hold').then(
    ({ text }) => text,
    ({ code }) => code,
  );
  return { client, other, ...(await until(() => held[0])) };
}

for (const [path, ending] of [
  ['/throw', 'ERR_HTTP2_STREAM_ERROR'],
  ['/end', 'ERR_HTTP2_STREAM_ERROR'],
  ['/last', 'last'],
]) {
  t.test(`a request that closes its socket spares the others: ${path}`, async (t) => {
    const { client, other, socket, res } = await besideAnother(t);
    const { text, code } = await ask(client, path).catch((error) => error);
    t.equal(text ?? code, ending);
    t.equal(socket.destroyed, false);
    res.end('spared');
    t.equal(await other, 'spared');
    t.equal((await ask(client, '/last')).text, 'last', 'the connection goes on');
  });
}

t.test('a socket that is closed from outside a request takes that request', async (t) => {
  const { other, socket } = await besideAnother(t);
  socket.destroy();
  t.equal(await other, 'ERR_HTTP2_STREAM_ERROR');
});
