import { once } from 'node:events';
import { call, forward } from 'pentaloop';
import { digest } from '../../support/bytes.mjs';
import { attach, gate, note } from '../../support/probe.mjs';

const cycle = {};
cycle.self = cycle;
const payloads = {
  string: 'é✓',
  empty: '',
  jsonText: '{"a":1}',
  bytes: new Uint8Array([9, 1, 2, 9]).subarray(1, 3),
  object: { list: [1, null, 'é', { deep: true }] },
  number: 0,
  null: null,
  function: () => {},
  bigint: 1n,
  symbol: Symbol('s'),
  cycle,
};
const describe = (value) => (Buffer.isBuffer(value) ? { buffer: [...value] } : { value });
const stage = (handle) => ({ handle, workers: 1 });
let context;

// Under seda each stage costs a thread, so one stage does several things.
const actions = {
  head: (_, req) => ({
    json: { method: req.method, url: req.url, params: req.params, mine: req.header('x-mine'), from: req.remoteAddress },
  }),
  context: () => ({ json: { stage: context.stage } }),
  full: () => ({ status: 201, headers: { 'Set-Cookie': ['a=1', 'b=2'] }, body: 'made' }),
  stream: () => ({ body: new Blob(['from ', 'a stage']).stream() }),
  onward: () => forward('same', 'passed on'),
  nested: async () => `${await call('same', 'inner')} and outer`,
  bodyMembers: (_, req) => ({ json: ['bytes', 'text', 'json', 'body'].filter((name) => req[name] !== undefined) }),
  aborted: (_, req) => req.signal.aborted,
  badResult: () => () => {},
  count: ({ left }) => (left === 0 ? 'landed' : forward('act', { action: 'count', left: left - 1 })),
  change(payload) {
    payload.list.push('theirs');
    return payload.list;
  },
  throw: function failInStage() {
    throw Object.assign(new Error('a broken stage'), { code: 'E_MINE' });
  },
  async wait(_, req) {
    req.signal.addEventListener('abort', () => note('aborted'));
    note('waiting');
    await gate('wait');
    return '';
  },
};
const order = (req) => ({ action: req.params.action, left: Number(req.query.get('left')) });

export default {
  init(given) {
    attach(given);
    context = given;
  },
  stages: {
    same: stage((payload) => payload),
    describe: stage((payload) => ({ json: payload?.length > 1000 ? digest(payload) : describe(payload) })),
    act: stage((payload, req) => actions[payload.action](payload, req)),
  },
  routes: {
    '/forward/:action': (req) => forward('act', order(req)),
    '/call/:action': async (req) => ({ json: await call('act', order(req)) }),
    '/catch/:action': (req) => call('act', order(req)).catch((error) => `caught ${error.code}`),
    '/payload/forward/:kind': (req) => forward('describe', payloads[req.params.kind]),
    '/payload/call/:kind': async (req) => ({ json: describe(await call('same', payloads[req.params.kind])) }),
    '/unknown/forward': () => forward('nonesuch', ''),
    '/unknown/call': () => call('nonesuch', ''),
    '/body/describe': async (req) => forward('describe', await req.bytes()),
    '/body/forward': async (req) => forward('same', await req.bytes()),
    '/body/call': async (req) => call('same', await req.bytes()),
    '/abandoned': async (req) => {
      const attempt = (name) =>
        call('act', { action: 'aborted' })
          .then(String, (error) => error.code)
          .then((result) => note(`${name}: ${result}`));
      note('listening');
      await once(req.signal, 'abort');
      await attempt('before the reply');
      setTimeout(attempt, 1, 'after the reply');
      return '';
    },
    '/oversized': () => forward('same', Buffer.alloc(9 << 20)),
    '/many': async () => ({ json: await Promise.all([...Array(50).keys()].map((n) => call('same', n))) }),
    '/copied': async () => {
      const mine = { action: 'change', list: ['mine'] };
      const bytes = Buffer.from('before');
      const results = [call('act', mine), call('same', bytes)];
      bytes.fill('!');
      const [theirs, sent] = await Promise.all(results);
      return { json: { mine: mine.list, theirs, sent: String(sent) } };
    },
  },
  error: ({ code, message, stack }) => ({ status: 500, json: { code, message, stack } }),
};
