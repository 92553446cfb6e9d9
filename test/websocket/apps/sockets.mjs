// Echoes whatever is no command. A command is `/name argument`. `?id=X` puts the connection in the journal as X.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { call, forward, publish, subscribe } from 'pentaloop';
import { KiB, noise } from '../../support/bytes.mjs';
import { attach, block, gate, note, worker } from '../../support/probe.mjs';

function flood(ws) {
  const state = ws.data;
  const piece = Buffer.alloc(64 * KiB);
  for (let room = true; room && state.left > 0; state.left--) room = ws.send(piece);
  if (state.left === 0) ws.send('done');
  else note('full', { id: state.id, left: state.left, bufferedBytes: ws.bufferedBytes });
}

function codeOf(attempt) {
  try {
    attempt();
    return 'no error';
  } catch (error) {
    return error.code;
  }
}

/** Publishes `<tag> 0`, `<tag> 1` and so on, padded to a size. */
function count({ topic, tag = 'n', from = 0, to, size = 0 }) {
  for (let n = from; n < to; n++) publish(topic, `${tag} ${n}`.padEnd(size));
}

async function repeat(step) {
  for (let n = 0; n < 20_000; n++) {
    step(n);
    if (n % 8 === 0) await nextTurn();
  }
}

const commands = {
  worker: (_, ws) => ws.send(worker),
  about: (_, ws) => ws.send(JSON.stringify({ id: ws.data.id, address: ws.remoteAddress })),
  sleep: async (ms, ws) => ws.send(await sleep(Number(ms), 'slept')),
  call: async (text, ws) => ws.send(await call('upper', text)),
  hold: (name, ws) => (ws.send('holding'), gate(name)),
  throw: () => Promise.reject(Object.assign(new Error('on purpose'), { stack: undefined })),
  exit: () => process.exit(1),
  buffered: (_, ws) => ws.send(`${ws.bufferedBytes}`),
  block(name) {
    note('blocked', { name });
    block(name);
  },
  bye(reason, ws) {
    ws.send('last');
    ws.close(4000, reason);
    ws.send('too late');
  },
  flood(pieces, ws) {
    ws.data.left = Number(pieces);
    flood(ws);
  },
  misuse(_, ws) {
    const attempts = [
      () => ws.send({}),
      () => ws.close(1005),
      () => ws.close(1000, 'é'.repeat(62)),
      () => ws.subscribe(1),
      () => publish('t'.repeat(1025), ''),
      () => publish('t', 1),
      () => publish('t', 'é'.repeat(4 * KiB * KiB + 1)),
    ];
    ws.send(attempts.map(codeOf).join(' '));
  },
  join(topic, ws) {
    ws.subscribe(topic);
    ws.send(worker);
  },
  leave: (topic, ws) => ws.unsubscribe(topic),
  visit(topic, ws) {
    publish(topic, 'before');
    ws.send('first');
    ws.subscribe(topic);
    ws.subscribe(topic);
    publish(topic, 'during');
    ws.send('between');
    publish(topic, Buffer.from('bytes'));
    ws.unsubscribe(topic);
    publish(topic, 'after');
    ws.subscribe(topic);
    publish(topic, 'again');
    ws.close();
  },
  async rejoin(topic, ws) {
    await repeat(() => (ws.unsubscribe(topic), ws.subscribe(topic)));
    ws.send('done');
  },
  async chatter(topic, ws) {
    await repeat((n) => (publish(topic, `${n}`), ws.send('')));
    ws.send('done');
  },
  count(plan, ws) {
    count(JSON.parse(plan));
    ws.send('counted');
  },
  noise: (size, ws) => ws.send(noise(Number(size))),
};

async function* lines(messages) {
  for await (const message of messages) yield `${typeof message} ${message}\n`;
}

export default {
  init: attach,
  before: (req) => (req.path === '/private' ? { status: 401, body: 'before' } : undefined),
  routes: {
    'GET /': 'page',
    'GET /slow': () => sleep(30, 'slow'),
    'GET /events/:topic': ({ params, signal }) => ({
      headers: { 'content-type': 'text/event-stream' },
      body: lines(subscribe(params.topic, { signal })),
    }),
    'POST /count': async (req) => (count(await req.json()), worker),
    'POST /staged': async (req) => forward('count', await req.json()),
  },
  stages: {
    upper: { handle: (text) => text.toUpperCase() },
    count: { handle: (plan) => (count(plan), worker) },
  },
  websocket: {
    async upgrade({ path, query }) {
      if (path === '/response') return new Response('no', { status: 403 });
      if (path === '/reply') return { status: 429 };
      if (path === '/false') return false;
      if (path === '/gate') (note('upgrading', { id: query.get('id') }), await gate(query.get('id')));
      const headers = { 'Set-Cookie': ['a=1', 'b=2'] };
      return { data: { id: query.get('id') }, protocol: query.get('protocol') ?? undefined, headers };
    },
    open: (ws) => ws.data.id && note('open', { id: ws.data.id }),
    message(data, ws) {
      const [, name, argument] = (typeof data === 'string' && /^\/(\w+) ?(.*)/.exec(data)) || [];
      return name ? commands[name](argument, ws) : ws.send(data);
    },
    drain: (ws) => ws.data.left > 0 && flood(ws),
    close: (ws, code, reason) => ws.data.id && note('close', { id: ws.data.id, code, reason }),
  },
};
