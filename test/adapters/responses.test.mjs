import http from 'node:http';
import zlib from 'node:zlib';
import t from 'tap';
import { appFile, connect, eachServer, noise, request, start, until } from '../support/index.mjs';

const from = (name) => JSON.stringify(import.meta.resolve(name));

await t.test("another library's Response", (t) => {
  const source = `import { createSchema, createYoga } from ${from('graphql-yoga')};
    import { Readable } from 'node:stream';
    const resolvers = { Query: { hello: () => 'wörld' } };
    const yoga = createYoga({ schema: createSchema({ typeDefs: 'type Query { hello: String }', resolvers }) });
    class Plain {
      status = 201;
      headers = Object.assign(new Map([['set-cookie', 'a=1, b=2']]), { raw: () => ({ 'set-cookie': ['a=1', 'b=2'] }) });
      constructor(body) { this.body = body; }
      async arrayBuffer() { return new TextEncoder().encode('text').buffer; }
    }
    const bodies = { bytes: () => Buffer.from('text'), stream: () => Readable.from(['te', 'xt']), hidden() {} };
    export default {
      routes: {
        'GET /plain/:body': (req) => new Plain(bodies[req.params.body]()),
        'GET /cookies': () => new yoga.fetchAPI.Response('text', {
          status: 201, headers: [['Set-Cookie', 'a=1'], ['Set-Cookie', 'b=2']],
        }),
      },
      fetch: (request) => yoga.fetch(request),
    };`;
  return eachServer(t, appFile(t, source), {}, async (t, { server }) => {
    const headers = { 'Content-Type': 'application/json' };
    const posted = await request(server, '/graphql', { headers, body: '{"query":"{ hello }"}' });
    t.same([posted.status, posted.json], [200, { data: { hello: 'wörld' } }]);
    const events = await request(server, '/graphql?query=%7Bhello%7D', { headers: { Accept: 'text/event-stream' } });
    t.match(events.text, /event: next\ndata: .*wörld[^]*event: complete/);
    for (const target of ['/cookies', '/plain/bytes', '/plain/stream', '/plain/hidden']) {
      const reply = await request(server, target);
      t.same([reply.status, reply.text, reply.all('set-cookie')], [201, 'text', ['a=1', 'b=2']], target);
    }
  });
});

const text = JSON.stringify({ items: Array.from({ length: 5000 }, (_, id) => ({ id })) });
const coders = {
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: (data) => zlib.brotliCompressSync(data, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 4 } }),
  'deflate, gzip': (data) => zlib.gzipSync(zlib.deflateSync(data)),
  ...(zlib.zstdCompressSync && { zstd: zlib.zstdCompressSync }),
};
const archive = zlib.gzipSync(text);
const upstream = http.createServer((req, res) => {
  const query = new URL(req.url, 'http://localhost').searchParams;
  const body = coders[query.get('coding')](query.has('archive') ? archive : text);
  res.writeHead(200, { 'Content-Encoding': query.get('coding'), 'Content-Length': body.length }).flushHeaders();
  // Later than the head of a stream waits by default.
  setTimeout(() => res.end(body), 15);
});
await new Promise((resolve) => upstream.listen(0, '127.0.0.1', resolve));
t.teardown(() => upstream.close().closeAllConnections());

const proxy = `const ways = {
    same: (got) => got,
    wrapped: (got) => new Response(got.body, got),
    copied: (got) => new Response(got.body, { headers: new Headers(got.headers) }),
    piped: (got) => new Response(got.body.pipeThrough(new TransformStream()), got),
    cloned: (got) => new Response(got.clone().body, got),
    text: async (got) => new Response(await got.text(), { headers: got.headers }),
    bytes: async (got) => new Response(new Uint8Array(await got.arrayBuffer()), { headers: got.headers }),
    recoded: (got) => new Response(got.body.pipeThrough(new CompressionStream('gzip')), {
      headers: { 'Content-Encoding': 'gzip' },
    }),
  };
  async function relay({ url }) {
    const { pathname, search } = new URL(url, 'http://localhost');
    return ways[pathname.slice(1)](await fetch('http://127.0.0.1:${upstream.address().port}/' + search));
  }`;
for (const app of ['fetch: relay', 'fetch: relay, replaceGlobals: false', 'http: relay']) {
  await t.test(`a client can read a coded reply that { ${app} } passes on`, async (t) => {
    const server = await start(t, appFile(t, `${proxy}\nexport default { ${app} };`), { model: 'sped' });
    for (const coding of Object.keys(coders)) {
      for (const way of ['same', 'wrapped', 'copied', 'piped', 'cloned', 'text', 'bytes', 'recoded']) {
        const reply = await fetch(`${server.url}/${way}?coding=${coding}`);
        t.ok((await reply.text().catch(String)) === text, `${way}, ${coding}`);
      }
    }
    if (app !== 'fetch: relay') return;
    const reply = await fetch(`${server.url}/wrapped?coding=gzip&archive`);
    t.ok(archive.equals(Buffer.from(await reply.arrayBuffer())), 'a gzip file that was coded once more');
  });
}

await t.test('a body that is coded keeps its headers, wherever its first piece ends', async (t) => {
  let reply;
  const client = await connect(t, await start(t, { http: () => reply }));
  for (const [coding, code] of [...Object.entries(coders), ['deflate', zlib.deflateRawSync], ['other', Buffer.from]]) {
    for (const body of [text, '', noise(2000)].map((data) => code(data))) {
      for (const cut of [0, 1, 2, 5, 300, body.length]) {
        const pieces = new ReadableStream({
          start(controller) {
            for (const piece of [body.subarray(0, cut), body.subarray(cut)]) controller.enqueue(piece);
            controller.close();
          },
        });
        reply = new Response(pieces, { headers: { 'Content-Encoding': coding } });
        const got = await client.request('/');
        t.ok(got.headers['content-encoding'] === coding && got.body.equals(body), `${coding}, ${cut}`);
      }
    }
  }
});

await t.test('a coded body that never begins is cancelled when its client leaves', async (t) => {
  const seen = [];
  const source = { pull: () => void seen.push('pull'), cancel: () => void seen.push('cancel') };
  const http = () => new Response(new ReadableStream(source), { headers: { 'Content-Encoding': 'gzip' } });
  const client = await connect(t, await start(t, { http }));
  await client.send('/');
  await until(() => seen.length > 0);
  client.socket.resetAndDestroy();
  await until(() => seen.includes('cancel'));
  t.pass('cancelled');
});
