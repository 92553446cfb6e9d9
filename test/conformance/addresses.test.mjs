import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import t from 'tap';
import { connect, eachModel, range, request, scratch, start, startProbed } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const hasIpv6 = Object.values(os.networkInterfaces()).some((list) => list.some(({ address }) => address === '::1'));
const addressSeen = async (target) => (await request(target, '/head/')).json.remoteAddress;

eachModel(t, (t, { options }) => {
  t.test('localhost is both families on one port, which nobody else can share', async (t) => {
    const { server } = await startProbed(t, httpApp, { ...options, host: undefined });
    const { port } = server;
    t.equal(server.url, `http://localhost:${port}`);
    for (const host of hasIpv6 ? ['127.0.0.1', '::1'] : ['127.0.0.1']) {
      for (const n of range(4)) t.equal(await addressSeen({ host, port }), host, `${host}, connection ${n}`);
    }
    await t.rejects(startProbed(t, httpApp, { ...options, host: 'localhost', port }), { code: 'EADDRINUSE' });
    const client = await connect(t, { host: '127.0.0.1', port });
    t.equal((await client.request('/', { version: '1.0' })).text, 'hello', 'the first is unharmed');
    // The side that closes first is left in TIME_WAIT, which keeps the port from those who ask for any.
    await client.closed();

    await server.close();
    const again = await startProbed(t, httpApp, { ...options, port });
    t.equal(again.server.url, `http://127.0.0.1:${port}`, 'the port is free at once after a close');
    t.equal(await addressSeen(again.server), '127.0.0.1');
  });

  t.test('a Unix socket', async (t) => {
    const file = path.join(scratch(t), 'app.sock');
    const { server } = await startProbed(t, httpApp, { ...options, path: file });
    t.same([server.url, server.port], [`unix:${file}`, 0]);
    t.equal(await addressSeen(server), '');
    await t.rejects(startProbed(t, httpApp, { ...options, path: file }), { code: 'EADDRINUSE' });
    t.equal(await addressSeen(server), '', 'the first keeps its file');
    await server.close();
    t.notOk(fs.existsSync(file), 'which goes with it');
  });
});

t.test('an IPv6 host is bracketed in the URL', { skip: !hasIpv6 && 'no IPv6 here' }, async (t) => {
  const server = await start(t, { http: (req) => req.remoteAddress }, { host: '::1' });
  t.equal(server.url, `http://[::1]:${server.port}`);
  t.equal((await request(server, '/')).text, '::1');
});

t.test("a user's file at the socket's path is left alone", async (t) => {
  const file = path.join(scratch(t, { notes: 'mine' }), 'notes');
  await t.rejects(start(t, { http: () => '' }, { path: file }));
  t.equal(fs.readFileSync(file, 'utf8'), 'mine');
});
