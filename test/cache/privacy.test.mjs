// One client's reply never reaches another, whatever the headers and the order of events.
import fc from 'fast-check';
import t from 'tap';
import { request, sleep, start } from '../support/index.mjs';
import { holds } from '../support/property.mjs';

const some = (...values) => fc.constantFrom(...values);
const maybe = (...values) => some(undefined, undefined, undefined, ...values);
const defined = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));

const directive = some(
  ...[
    'max-age=600',
    'Max-Age=600',
    'max-age=600',
    's-maxage=600',
    'public',
    'max-age=0',
    'private',
    'PRIVATE="x"',
    'no-store',
    'no-cache',
    'must-revalidate',
    'stale-while-revalidate=600',
    'stale-if-error=600',
    'x="public, s-maxage=600"',
  ],
);
const asking = fc.record({
  user: fc.nat(5),
  credential: maybe('Cookie', 'authorization'),
  method: some('GET', 'GET', 'GET', 'GET', 'GET', 'GET', 'HEAD', 'POST'),
  target: some('', '', '', '?a'),
  headers: fc.record({
    Host: some('a', 'a', 'a', 'b'),
    'X-A': maybe('', '1', '1,2'),
    'X-B': maybe('1'),
    'If-None-Match': maybe(undefined, '"tag"'),
  }),
  startMs: fc.nat(12),
  // What the app does with this request.
  takesMs: fc.nat(3),
  status: some(200, 200, 200, 200, 404, 500),
  streamed: fc.boolean(),
  reply: fc.record({
    'Cache-Control': fc.array(directive, { minLength: 1, maxLength: 3 }),
    Vary: maybe('X-A', 'x-b, X-A', 'Cookie', '*'),
    'Set-Cookie': maybe(undefined, undefined, 'session'),
    ETag: some(undefined, '"tag"'),
    Age: maybe('700'),
  }),
});

let all = [];

/** A reply names the request that it was made for: in its body, and in a header that a 304 has too. */
async function http(req) {
  const id = req.header('x-id');
  const { takesMs, status, streamed, reply } = all[id];
  await sleep(takesMs);
  const headers = { ...reply, 'X-For': id };
  if (status === 200 && req.header('if-none-match')) return { status: 304, headers };
  return { status, headers, body: streamed ? ReadableStream.from([id]) : id };
}

function headersOf({ user, credential, headers }) {
  return defined({ ...headers, ...(credential && { [credential]: `user=${user}` }) });
}

/** Why the app's reply to `maker` must not have reached `taker`. */
function objection(maker, taker) {
  const control = maker.reply['Cache-Control'].map((each) => each.split('=')[0].toLowerCase());
  const has = (...names) => names.some((name) => control.includes(name));
  const valueOf = (each, name) => Object.entries(headersOf(each)).find(([key]) => key.toLowerCase() === name)?.[1];
  const varies = maker.reply.Vary?.toLowerCase().split(', ') ?? [];
  if (maker.method === 'POST' || taker.method === 'POST') return 'an unsafe method';
  if (maker.target !== taker.target || maker.headers.Host !== taker.headers.Host) return 'another URL';
  if (has('private', 'no-store') || maker.reply['Set-Cookie']) return 'it is private';
  if (!has('max-age', 's-maxage')) return 'it states no freshness';
  if (maker.credential && !has('public', 's-maxage')) return 'it was for credentials';
  if (varies.some((name) => name === '*' || valueOf(maker, name) !== valueOf(taker, name))) return 'it varies';
}

const server = await start(t, { http }, { cache: true, timeouts: { stallMs: 0 } });
let [round, shared] = [0, 0];

await holds(t, 150, [fc.array(asking, { minLength: 20, maxLength: 40 })], async (askings) => {
  const [path, first] = [`/${round++}`, all.length];
  all = all.concat(askings);
  const check = async (taker, index) => {
    await sleep(taker.startMs);
    const headers = { ...headersOf(taker), 'X-Id': first + index };
    const reply = await request(server, path + taker.target, { method: taker.method, headers });
    for (const id of [reply.headers['x-for'], reply.text].filter((id) => id && Number(id) !== first + index)) {
      shared++;
      const why = id < first ? 'another path' : objection(all[id], taker);
      if (why) throw new Error(`${index} got the reply to ${id - first}: ${why}`);
    }
  };
  await Promise.all(askings.map(check));
});
t.ok(shared > 100, `the cache has shared something ${shared} times`);
