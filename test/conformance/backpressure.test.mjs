import t from 'tap';
import { concat, connect, digest, eachServer, encodeRequest, KiB, MiB, noise, noisePieces } from '../support/index.mjs';
import { plateau, range, request, until, upload } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

// The kernel's buffers hold a few MiB. A server that reads or produces without bound gets to the total.
const totalBytes = 30 * MiB;
const boundBytes = 15 * MiB;
const pieceBytes = 256 * KiB;
const expected = digest(noise(totalBytes));
const socket = { sendBufferBytes: 256 * KiB, receiveBufferBytes: 256 * KiB };

eachServer(t, httpApp, { socket }, (t, { server, journal }) => {
  t.test('a client that does not read stops the stream, and nobody else', async (t) => {
    const client = await connect(t, server);
    client.socket.pause();
    client.send(`/stream?id=down&bytes=${totalBytes}`);
    await journal.seen('produced', { id: 'down' });
    const producedBytes = pieceBytes * (await plateau(() => journal.all('produced', { id: 'down' }).length));
    t.ok(producedBytes < boundBytes, `produced ${producedBytes} bytes`);
    t.equal((await request(server, '/')).text, 'hello');
    client.socket.resume();
    t.equal(digest((await client.reply()).body), expected);
  });

  t.test('a handler that does not read stops the upload, and nobody else', async (t) => {
    const client = await connect(t, server);
    client.send('/digest-held?id=up', { method: 'POST', headers: { 'Content-Length': totalBytes } });
    const progress = upload(client, noisePieces(totalBytes, pieceBytes));
    await journal.seen('held', { id: 'up' });
    const sentBytes = await plateau(() => progress.sentBytes);
    t.ok(sentBytes < boundBytes, `sent ${sentBytes} bytes`);
    t.equal((await request(server, '/')).text, 'hello');
    journal.open('up');
    t.equal((await client.reply()).text, expected);
  });

  t.test('a client that pipelines and never reads takes bounded memory', async (t) => {
    const client = await connect(t, server);
    client.socket.pause();
    client.write(concat(range(4000).map(() => encodeRequest(`/noise?bytes=${32 * KiB}`))));
    await plateau(() => server.stats().requests);
    const { bufferBytes } = server.stats();
    t.ok(bufferBytes < 2 * boundBytes, `holds ${bufferBytes} bytes`);
    t.equal((await request(server, '/')).text, 'hello');
    client.reset();
    await t.resolves(
      until(() => server.stats().bufferBytes === 0),
      'and all of it comes back',
    );
  });
});
