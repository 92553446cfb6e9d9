import { once } from 'node:events';
import http2 from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { connect, within } from '../support/index.mjs';

export const app = new URL('app.mjs', import.meta.url);

/** Node's own client, until the test `t` ends. */
export async function session(t, server, options) {
  const client = http2.connect(server.url, options).on('error', () => {});
  t.teardown(() => client.destroy());
  await within(once(client, 'remoteSettings'), 'the settings');
  return client;
}

export async function ask(client, path, { body, ...headers } = {}) {
  const stream = client.request({ ':path': path, ':method': body === undefined ? 'GET' : 'POST', ...headers });
  if (body !== undefined) stream.end(body);
  const [[head], bytes] = await within(Promise.all([once(stream, 'response'), buffer(stream)]), `a reply to ${path}`);
  return { status: head[':status'], headers: head, body: bytes, text: String(bytes) };
}

export const Type = {
  data: 0,
  headers: 1,
  priority: 2,
  reset: 3,
  settings: 4,
  ping: 6,
  goaway: 7,
  window: 8,
  continuation: 9,
};
export const [END_STREAM, END_HEADERS] = [1, 4];
export const [NO_ERROR, CANCEL, CALM_DOWN] = [0, 8, 11];

export const word = (value) => Buffer.from(new Uint32Array([value]).buffer).reverse();

export function frame(type, flags, stream, payload = Buffer.alloc(0)) {
  return Buffer.concat([word(payload.length).subarray(1), Buffer.from([type, flags]), word(stream), payload]);
}

/** RFC 7541, 5.1 and 5.2, without Huffman coding. */
function literal(text) {
  const size = text.length < 127 ? [text.length] : [127];
  for (let rest = text.length - 127; rest >= 0; rest = rest < 128 ? -1 : rest >> 7)
    size.push(rest < 128 ? rest : (rest & 127) | 128);
  return Buffer.concat([Buffer.from(size), Buffer.from(text, 'latin1')]);
}

/** One that is `remembered` can be repeated by the byte 0xbe. */
export const field = (name, value, remembered = false) =>
  Buffer.concat([Buffer.from([remembered ? 64 : 0]), literal(name), literal(value)]);

export function block(path, method = 'GET', ...fields) {
  const pseudo = { ':method': method, ':scheme': 'http', ':path': path, ':authority': 'localhost' };
  return Buffer.concat([...Object.entries(pseudo).map(([name, value]) => field(name, value)), ...fields]);
}

export const get = (stream, path, ...fields) =>
  frame(Type.headers, END_STREAM | END_HEADERS, stream, block(path, 'GET', ...fields));

/** A connection that sends frames as they are given. `next(type)` skips to the server's next one of that type. */
export async function rawSession(t, server, settings) {
  const client = await connect(t, server);
  client.write(Buffer.concat([Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'), frame(Type.settings, 0, 0, settings)]));
  client.next = async (type) => {
    for (;;) {
      const head = await client.read(9);
      const payload = await client.read(head.readUIntBE(0, 3));
      if (head[3] === type) return { flags: head[4], stream: head.readUInt32BE(5), payload };
    }
  };
  await client.next(Type.settings);
  client.write(frame(Type.settings, 1, 0));
  return client;
}
