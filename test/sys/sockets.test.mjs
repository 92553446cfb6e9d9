import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { constants } from 'node:os';
import path from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import * as sys from 'pentaloop/sys';
import t from 'tap';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';
import { connected, eventually, inWorker } from './support.mjs';

const { EBADF, ECONNREFUSED, ECONNRESET, ENOBUFS, ENOENT } = constants.errno;

t.test('read fills only the range given, and tells no data from the end', async (t) => {
  const { fd, client } = await connected(t);
  const into = Buffer.from('........');
  t.equal(sys.read(fd, into), sys.WOULD_BLOCK);
  client.end('abcde');
  t.equal(await eventually(() => sys.read(fd, into, 1, 3)), 3);
  t.equal(sys.read(fd, into, 8), -ENOBUFS, 'no room is not the end');
  t.equal(sys.read(fd, into.subarray(4), 1), 2);
  t.equal(String(into), '.abc.de.');
  t.equal(await eventually(() => sys.read(fd, into)), 0);
});

t.test('write, writev and shutdown, over a Unix socket', async (t) => {
  const { fd, client } = await connected(t, { path: path.join(scratch(t), 's') });
  t.equal(sys.write(fd, Buffer.from('-one-'), 1, 3), 3);
  t.equal(sys.writev(fd, [Buffer.from(' two'), new Uint8Array(0), Buffer.from(' three')]), 10);
  t.equal(sys.writev(fd, []), 0);
  t.equal(sys.writev(fd, Array(1500).fill(Buffer.from('.'))), 1024);
  t.equal(sys.shutdown(fd), 0);
  client.write('x');
  t.equal(await eventually(() => sys.read(fd, Buffer.alloc(4))), 1, 'reading goes on');
  t.equal(sys.remoteAddress(fd), undefined);
  t.equal(await text(client), `one two three${'.'.repeat(1024)}`);
});

t.test('sendfile sends a range through a socket that fills up', async (t) => {
  const content = randomBytes(3 << 20);
  const file = fs.openSync(path.join(scratch(t, { content }), 'content'));
  t.teardown(() => fs.closeSync(file));
  const { fd, client } = await connected(t, { sendBufferBytes: 256 << 10 });
  const received = buffer(client);
  t.equal(sys.sendfile(fd, file, 0, 0), 0);
  t.equal(sys.sendfile(fd, file, content.length, 10), 0);
  let calls = 0;
  for (let at = 5; at < content.length - 7; calls++) {
    const sent = await eventually(() => sys.sendfile(fd, file, at, content.length - 7 - at));
    if (sent <= 0) throw new Error(`sendfile returned ${sent}`);
    at += sent;
  }
  sys.shutdown(fd);
  t.ok(calls > 1);
  t.ok((await received).equals(content.subarray(5, -7)));
});

t.test('connect reaches a server, and both ends know their addresses', async (t) => {
  const server = net.createServer().listen(0, '127.0.0.1');
  t.teardown(() => server.close());
  await once(server, 'listening');
  const { port } = server.address();
  const fd = sys.connect({ host: 'localhost', port, keepAliveMs: 5000 });
  const [peer] = await once(server, 'connection');
  t.equal(sys.socketError(fd), 0);
  t.same(sys.remoteAddress(fd), { host: '127.0.0.1', port });
  t.same(sys.localAddress(fd), { host: '127.0.0.1', port: peer.remotePort });
  sys.setOptions(fd, { lingerMs: 0 });
  sys.close(fd);
  t.equal((await once(peer.resume(), 'error'))[0].errno, -ECONNRESET, 'lingerMs: 0 made the close a reset');
});

t.test('a connection that fails says why', async (t) => {
  // Its listener has closed, and the connection keeps anybody else from being given the port.
  const fd = sys.connect(sys.localAddress((await connected(t)).fd));
  t.equal(fd < 0 ? fd : await until(() => sys.socketError(fd)), -ECONNREFUSED);
  sys.close(fd);
  t.equal(sys.connect({ path: path.join(scratch(t), 'missing') }), -ENOENT);
});

t.test('a port is shared only on request', async (t) => {
  const { reusePort } = sys.features;
  const first = sys.listen({ reusePort });
  t.teardown(() => sys.close(first));
  const { port } = sys.localAddress(first);
  t.throws(() => sys.listen({ port }), { code: 'EADDRINUSE' });
  if (reusePort) t.equal(sys.close(sys.listen({ port, reusePort })), 0);
  else t.throws(() => sys.listen({ port, reusePort: true }), { code: 'ENOTSUP' });
});

t.test('bad options are named', async (t) => {
  t.throws(() => sys.listen({ nodelay: true }), { code: 'ERR_INVALID_ARG_VALUE', message: /nodelay/ });
  t.throws(() => sys.listen({ port: '80' }), { code: 'ERR_INVALID_ARG_TYPE', message: /port/ });
  t.throws(() => sys.listen({ port: 65536 }), { code: 'ERR_OUT_OF_RANGE', message: /port/ });
  t.throws(() => sys.listen({ host: 'name.invalid' }), { code: 'ERR_INVALID_ARG_VALUE', message: /IP address/ });
  t.throws(() => sys.listen({ path: 'x'.repeat(200) }), { code: 'ENAMETOOLONG' });
  t.throws(() => sys.listen({ congestion: 'none such' }), { message: /socket\.congestion/ });
  t.throws(() => sys.connect({}), { code: 'ERR_OUT_OF_RANGE', message: /port/ });
});

t.test("a closed socket's number is refused, also when Node has been given it", async (t) => {
  const name = path.join(scratch(t), 'file');
  const fd = sys.listen();
  t.equal(sys.close(fd), 0);
  const file = fs.openSync(name, 'w');
  for (const number of [fd, file]) {
    t.equal(sys.write(number, Buffer.from('stray')), -EBADF);
    t.equal(sys.close(number), -EBADF);
    t.throws(() => sys.localAddress(number), { code: 'EBADF' });
  }
  fs.writeSync(file, 'intact');
  fs.closeSync(file);
  t.equal(fs.readFileSync(name, 'utf8'), 'intact');
});

t.test('another thread can use a descriptor, which outlives that thread', async (t) => {
  const { fd, client } = await connected(t);
  await once(
    inWorker(t, (sys, fd) => sys.write(fd, Buffer.from('there ')), fd),
    'exit',
  );
  sys.write(fd, Buffer.from('here'));
  sys.shutdown(fd);
  t.equal(await text(client), 'there here');
});
