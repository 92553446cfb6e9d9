import { once } from 'node:events';
import WebSocket from 'ws';
import { concat, connect, encodeRequest, until, within } from '../support/index.mjs';

export const socketsApp = new URL('apps/sockets.mjs', import.meta.url);

/** A `ws` client that keeps its messages, text as strings, until they are asked for. */
export async function open(t, server, target = '/', { protocols, ...options } = {}) {
  const ws = new WebSocket(server.url.replace('http', 'ws') + target, protocols, options);
  t.teardown(() => ws.terminate());
  ws.inbox = [];
  ws.on('message', (data, binary) => ws.inbox.push(binary ? data : String(data)));
  ws.on('upgrade', (response) => (ws.headers = response.headers));
  ws.on('error', () => {});
  const closed = new Promise((resolve) => ws.on('close', (code, reason) => resolve([code, String(reason)])));
  ws.closed = () => within(closed, 'the close');
  ws.take = async (count) => {
    await until(() => ws.inbox.length >= count, `${count} messages`);
    return ws.inbox.splice(0, count);
  };
  ws.ask = async (message) => (ws.send(message), (await ws.take(1))[0]);
  await once(ws, 'open');
  return ws;
}

/** Subscribed to `topic`. `worker` says where. */
export async function joined(t, server, topic, target) {
  const ws = await open(t, server, target);
  ws.worker = await ws.ask(`/join ${topic}`);
  return ws;
}

/** The key is the one in RFC 6455, 1.3. */
export function handshake(target = '/', headers = {}) {
  const usual = { Connection: 'Upgrade', Upgrade: 'websocket', 'Sec-WebSocket-Version': '13' };
  return encodeRequest(target, { headers: { ...usual, 'Sec-WebSocket-Key': 'dGhlIHNhbXBsZSBub25jZQ==', ...headers } });
}

/** A short frame from a client. `first` is its first byte. */
export function frame(first, payload = '') {
  const mask = [1, 2, 3, 4];
  const bytes = Buffer.from(payload).map((byte, at) => byte ^ mask[at % 4]);
  return concat(Buffer.from([first, 0x80 | bytes.length, ...mask]), bytes);
}

/** A raw connection that has been upgraded. */
export async function upgraded(t, server, target) {
  const client = await connect(t, server);
  client.write(handshake(target));
  t.equal((await client.head()).status, 101);
  return client;
}

/** The next short frame from the server: its first byte, and its text or its close code. */
export async function readFrame(client) {
  const [first, length] = await client.read(2);
  const payload = await client.read(length);
  return [first, first === 0x88 && length > 0 ? payload.readUInt16BE() : String(payload)];
}
