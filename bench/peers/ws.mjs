import { WebSocketServer } from 'ws';

const TEXT = { binary: false };
/** @type {Set<import('ws').WebSocket>} */
const subscribers = new Set();

// Messages stay Buffers, which spares `ws` the decoding that the other subjects do.
new WebSocketServer({ host: process.env.HOST, port: Number(process.env.PORT) }).on('connection', (ws, { url }) => {
  ws.on('error', () => ws.terminate());
  ws.on('close', () => subscribers.delete(ws));
  if (url === '/subscribe') subscribers.add(ws);
  else if (url === '/echo') ws.on('message', (data) => ws.send(data, TEXT));
  else ws.on('message', (data) => subscribers.forEach((subscriber) => subscriber.send(data, TEXT)));
});
