import { once } from 'node:events';
import { call, forward } from 'pentaloop';
import { digest, KiB, noise, noisePieces } from '../support/bytes.mjs';
import { attach, block, gate, note } from '../support/probe.mjs';

const sleeper = new Int32Array(new SharedArrayBuffer(4));
let name;

async function* endless(signal) {
  try {
    while (!signal.aborted) {
      note('yielded');
      yield Buffer.alloc(256 * KiB);
    }
  } finally {
    note('stream ended');
  }
}

async function* events(signal) {
  yield 'data: first\n\n';
  await once(signal, 'abort');
  note('stream ended');
}

async function* rows(signal) {
  yield 'first ';
  await gate('rows');
  if (!signal.aborted) yield 'last';
}

async function* broken() {
  yield 'begun';
  await gate('break');
  throw new Error('a broken stream');
}

const actions = {
  name: () => name,
  /** Holds the node's worker for `ms`, or for as long as its own name says. */
  busy({ ms }) {
    Atomics.wait(sleeper, 0, 0, Number(ms ?? name));
    return name;
  },
  block: ({ id }) => (block(id), name),
  async wait({ id }, req) {
    req.signal.addEventListener('abort', () => note('aborted', { id }));
    note('waiting', { id });
    await gate(id);
    return name;
  },
  exit: () => process.exit(3),
  trace: (_, req) => req.header('traceparent') ?? 'none',
  callHome: async ({ id }) => `${name} and ${await call('home', { id })}`,
  forwardHome: ({ id }) => forward('home', { id }),
  waitAtHome: ({ id }) => call('home', { id, waits: true }),
  large: ({ bytes }) => noise(Number(bytes)),
  text: ({ bytes }) => 'text'.repeat(bytes / 4),
  stream: ({ bytes }) => ({ body: ReadableStream.from(noisePieces(Number(bytes), 64 * KiB)) }),
  endless: (_, req) => ({ body: endless(req.signal) }),
  events: (_, req) => ({ headers: { 'Content-Type': 'text/event-stream' }, body: events(req.signal) }),
  rows: (_, req) => ({ body: rows(req.signal) }),
  broken: () => ({ body: broken() }),
  trailed: () => ({ body: 'abc', trailers: { 'X-Sum': 6 } }),
  file: ({ file }) => ({ file }),
};

const order = (req) => ({ action: req.params.action, ...Object.fromEntries(req.query) });

/** `settings` are those of the stage `work`. */
export function make(settings) {
  return {
    init(context) {
      attach(context);
      name = context.data.name;
    },
    stages: {
      work: {
        workers: 1,
        ...settings,
        handle(payload, req) {
          if (Buffer.isBuffer(payload)) return digest(payload);
          if (payload.id) note('ran', { id: payload.id, name });
          return actions[payload.action](payload, req);
        },
      },
      home: { workers: 1, handle: (payload, req) => (payload.waits ? actions.wait({ id: 'home' }, req) : name) },
    },
    routes: {
      '/local': () => 'local',
      '/forward/:action': (req) => forward('work', order(req)),
      '/call/:action': (req) => call('work', order(req)),
      '/catch/:action': (req) => call('work', order(req)).catch(({ code, message }) => ({ json: { code, message } })),
      '/digest': async (req) => call('work', await req.bytes()),
    },
  };
}

export default make();
