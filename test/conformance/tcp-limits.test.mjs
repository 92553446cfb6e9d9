import t from 'tap';
import {
  connect,
  digest,
  eachServer,
  KiB,
  madeApp,
  MiB,
  plateau,
  range,
  sleep,
  until,
  upload,
} from '../support/index.mjs';
import { tcpApp } from './apps/index.mjs';
import { ask, greeted } from './tcp-client.mjs';

const totalBytes = 32 * MiB;
const app = madeApp(t, tcpApp);
const socket = { sendBufferBytes: 256 * KiB, receiveBufferBytes: 256 * KiB };

t.test('backpressure', (t) =>
  eachServer(t, app, { socket }, (t, { server, journal }) => {
    t.test('write says when to wait, and drain when to go on', async (t) => {
      const client = await greeted(t, server, 'flood');
      client.socket.pause();
      client.write(`flood ${totalBytes}\n`);
      await journal.seen('full', { id: 'flood' });
      const left = await plateau(() => journal.all('full', { id: 'flood' }).at(-1).left);
      t.ok(left > totalBytes / 2, `${left} bytes are held back`);
      client.socket.resume();
      t.equal(digest(await client.rest()), digest(Buffer.alloc(totalBytes, 'f')));
    });

    for (const command of ['hold', 'block']) {
      t.test(`a handler that is busy (${command}) stops the reading`, async (t) => {
        const client = await greeted(t, server);
        client.write(`${command} ${command}\n`);
        await journal.seen('held', { id: command });
        const line = `quiet ${'q'.repeat(64 * KiB - 7)}\n`;
        const progress = upload(client, [...range(totalBytes / line.length).map(() => line), 'echo done\n']);
        const sentBytes = await plateau(() => progress.sentBytes);
        journal.open(command);
        t.ok(sentBytes < totalBytes / 2, `sent ${sentBytes} bytes`);
        t.same([await client.line(), await client.line()], ['released', 'done']);
      });
    }
  }),
);

const options = { limits: { frameBytes: 1000, connections: 3 }, timeouts: { bodyMs: 300 } };

t.test('limits', (t) =>
  eachServer(t, app, options, async (t, { server, journal }) => {
    const bystander = await greeted(t, server);
    t.beforeEach(() => until(() => server.stats().connections === 1));

    t.test('a message past frameBytes closes its connection', async (t) => {
      const client = await greeted(t, server, 'large');
      t.equal(await ask(client, `echo ${'a'.repeat(990)}`), 'a'.repeat(990));
      client.write('a'.repeat(1100));
      t.equal(await client.closed(), '');
      t.equal((await journal.seen('closed', { id: 'large' })).code, 'ERR_FRAME_TOO_LARGE');
    });

    t.test('half a message times out, and an idle connection does not', async (t) => {
      const client = await greeted(t, server, 'half');
      client.write('echo hal');
      t.equal(await client.closed(), '');
      t.equal((await journal.seen('closed', { id: 'half' })).failed, true);
      await sleep(100);
      t.equal(await ask(bystander, 'echo fine'), 'fine');
    });

    t.test('a connection past the limit is closed', async (t) => {
      await greeted(t, server);
      await greeted(t, server);
      t.equal(await (await connect(t, server)).closed(), '');
      t.equal(await ask(bystander, 'echo fine'), 'fine');
    });
  }),
);
