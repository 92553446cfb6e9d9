import net from 'node:net';
import t from 'tap';
import {
  appFile,
  Client,
  concat,
  connect,
  eachModel,
  encodeRequest,
  start,
  underModels,
  until,
  writeCut,
} from '../support/index.mjs';

const app = new URL('./apps/who.mjs', import.meta.url);
const V1 = 'PROXY TCP4 192.0.2.1 192.0.2.9 56324 443\r\n';
const IPV4 = 'c0000202 c0000209 dc04 01bb';
const IPV6 = `20010db8${'0'.repeat(22)}02 ${'0'.repeat(31)}1 dc04 01bb`;

function v2(commandAndFamily, hex = '', sizeBytes) {
  const block = Buffer.from(hex.replaceAll(' ', ''), 'hex');
  const length = (sizeBytes ?? block.length).toString(16).padStart(4, '0');
  return concat('\r\n\r\n\0\r\nQUIT\n', Buffer.from(commandAndFamily + length, 'hex'), block);
}

const valid = [
  ['v1, IPv4', V1, '192.0.2.1'],
  ['v1, IPv6', 'PROXY TCP6 2001:DB8::1 ::1 0 65535\r\n', '2001:db8::1'],
  ['v1, mapped IPv4', 'PROXY TCP6 ::ffff:192.0.2.3 ::ffff:192.0.2.9 1 2\r\n', '192.0.2.3'],
  ['v1, unknown', 'PROXY UNKNOWN\r\n', '127.0.0.1'],
  ['v1, the longest', `${'PROXY UNKNOWN '.padEnd(105, 'f')}\r\n`, '127.0.0.1'],
  ['v2, IPv4', v2('2111', IPV4), '192.0.2.2'],
  ['v2, IPv6', v2('2121', IPV6), '2001:db8::2'],
  ['v2, with extensions', v2('2111', `${IPV4} 04 0400 ${'00'.repeat(1024)}`), '192.0.2.2'],
  ['v2, local', v2('2000'), '127.0.0.1'],
  ['v2, local with addresses', v2('2011', IPV4), '127.0.0.1'],
  ['v2, Unix', v2('2131', '00'.repeat(216)), '127.0.0.1'],
];

const invalid = [
  ['no header', encodeRequest('/')],
  ['a bare LF', V1.replace('\r', '')],
  ['a bare CR', V1.replace('\n', 'G')],
  ['an unknown family', V1.replace('TCP4', 'UDP4')],
  ['the wrong family', V1.replace('TCP4', 'TCP6')],
  ['a leading zero', V1.replace('.1 ', '.01 ')],
  ['a part of 256', V1.replace('.1 ', '.256 ')],
  ['a port of 65536', V1.replace('56324', '65536')],
  ['a missing port', V1.replace(' 443', '')],
  ['a field too many', V1.replace('443', '443 1')],
  ['two spaces', V1.replace(' 443', '  443')],
  ['a line too long', 'PROXY UNKNOWN '.padEnd(106, 'f')],
  ['version 3', v2('3111', IPV4)],
  ['an unknown command', v2('2211', IPV4)],
  ['an unknown binary family', v2('2141', IPV4)],
  ['addresses cut short', v2('2121', IPV4)],
  ['a length past the limit', v2('2111', IPV4, 0xffff)],
];

await underModels(t, ['sped'], async (t, { options }) => {
  const server = await start(t, app, { ...options, proxyProtocol: true });
  for (const [name, header, address] of valid) {
    const client = await connect(t, server);
    await client.write(concat(header, encodeRequest('/', { body: 'hi' })));
    t.match((await client.reply()).json, { address, body: 'hi' }, name);
  }
  for (const [name, header] of invalid) {
    const client = await connect(t, server);
    await client.write(header);
    t.equal(await client.closed(), '', `${name}: closed without a reply`);
  }
  t.equal(server.stats().refusals, invalid.length);

  for (const [name, header, address] of [valid[0], valid[5]]) {
    const client = await connect(t, server);
    await writeCut(client, concat(header, encodeRequest('/')));
    t.equal((await client.reply()).json.address, address, `${name}, a byte at a time`);
  }

  const twice = await connect(t, server);
  await twice.write(V1 + V1);
  t.equal((await twice.reply()).status, 400, 'a second header is a bad request');

  const plain = await connect(t, await start(t, app, options));
  await plain.write(V1);
  t.equal((await plain.reply()).status, 400, 'so is the first, without the option');

  const impatient = await start(t, app, { ...options, proxyProtocol: true, timeouts: { headMs: 50 } });
  // Not connect(), which fails if the reset comes before this thread has seen the connection open.
  const slow = new Client(net.connect(impatient.port, '127.0.0.1'));
  t.teardown(() => slow.destroy());
  await slow.write('PROXY TCP4');
  t.equal(await slow.closed(), '', 'half a header times out');
  t.equal(impatient.stats().timeouts, 1);

  const greeter = appFile(
    t,
    `export default { tcp: { framing: 'line', open(c) { c.send(c.remoteAddress); }, message: (m) => m } };`,
  );
  const tcp = await connect(t, await start(t, greeter, { ...options, proxyProtocol: true }));
  tcp.end(`${V1}echo\n`);
  t.equal(await tcp.closed(), '192.0.2.1\necho\n', 'a TCP connection opens after its header');
});

await eachModel(t, async (t, { options }) => {
  const server = await start(t, app, { ...options, proxyProtocol: true });
  const [known, silent, halfway] = await Promise.all([1, 2, 3].map(() => connect(t, server)));
  await Promise.all([known.write(V1), halfway.write(V1.slice(0, 9))]);
  const before = (await known.request('/')).json;
  await until(() => server.stats().connections === 3);

  const reloaded = server.reload();
  const after = await until(async () => {
    const reply = await known.request('/');
    return reply.json.load !== before.load && reply.json;
  });
  t.equal(after.address, '192.0.2.1', 'a connection keeps its address across a reload');
  await halfway.write(V1.slice(9));
  await reloaded;
  await silent.write(V1);
  t.equal((await silent.request('/')).json.address, '192.0.2.1', 'one that had sent nothing is asked for its header');
  t.equal((await halfway.request('/')).json.address, '192.0.2.1', 'one that had sent half goes on');

  const waiting = await connect(t, server);
  await until(() => server.stats().connections === 4);
  const closed = server.close({ graceMs: 60_000 });
  t.equal(await waiting.closed(), '', 'close() does not wait for a header');
  await closed;
});
