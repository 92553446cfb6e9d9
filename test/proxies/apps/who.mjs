import { setTimeout as sleep } from 'node:timers/promises';

// Tells one load of this module from the next.
const load = Math.random();
let name;

export default {
  init({ data }) {
    name = data?.name;
  },
  routes: { 'GET /health': { body: 'ok' } },
  websocket: {
    upgrade: (req) => ({ data: req.header('x-forwarded-for') ?? req.remoteAddress }),
    open: (ws) => void ws.send(ws.data),
    message: (message, ws) => void ws.send(message),
  },
  async http(req) {
    const body = await req.text();
    if (req.query.has('ms')) await sleep(Number(req.query.get('ms')));
    return { json: { address: req.remoteAddress, forwardedFor: req.header('x-forwarded-for'), body, load, name } };
  },
};
