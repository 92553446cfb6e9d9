// Each probe uses a Request or a Response in one way. The test compares the stand-ins' results with Node's own.
import { inspect } from 'node:util';

const loaded = { Request, Response, Headers, fetch };
const bytes = async (body) => [...new Uint8Array(await body.arrayBuffer())];
const all = async (r) => [
  r.status,
  r.statusText,
  r.ok,
  r.type,
  r.url,
  [...r.headers],
  r.bodyUsed,
  await bytes(r),
  r.bodyUsed,
];
const after = (value, change) => [change(value), value][1];

export const probes = {
  'request: members': (r) => [r.method, new URL(r.url).pathname, [...r.headers], r.mode, r.signal.aborted, r.bodyUsed],
  'request: kinds': (r) => [r instanceof Request, r instanceof loaded.Request, r.constructor === Request, `${r}`],
  'request: headers': ({ headers: h }) => [
    h.get('X-A'),
    h.get('cookie'),
    h.get('no'),
    h.has('host'),
    h instanceof Headers,
  ],
  'request: bad header name': (r) => r.headers.get('a b'),
  'request: copied headers': (r) => [...new Headers(r.headers), ...new Response('', { headers: r.headers }).headers],
  'request: changed headers': (r) => [r.headers.set('x-a', '3'), r.clone().headers.get('x-a'), r.headers.get('x-a')],
  'request: text': async (r) => [await r.text(), r.bodyUsed, r.body?.locked],
  'request: json': (r) => r.json(),
  'request: bytes': bytes,
  'request: blob': async (r) => (await r.blob()).type,
  'request: twice': async (r) => [await r.text(), await r.arrayBuffer()].length,
  'request: clone': async (r) => [await r.clone().text(), await r.text()],
  'request: clone after use': async (r) => [await r.text(), r.clone()].length,
  'request: wrapped': async (r) => [await new Request(r, { headers: { a: 'b' } }).text(), r.bodyUsed],
  'request: as options': async (r) => new Request('http://example.test/', r).text(),
  'request: inspected': (r) => inspect(r).includes('method'),
  'response: text': () => all(new Response('é')),
  'response: nothing': () => all(new Response()),
  'response: empty': () => all(new Response('')),
  'response: number': () => all(new Response(7)),
  'response: form': () => all(new Response(new URLSearchParams({ a: 'b' }))),
  'response: bytes are copied': (r, source = new Uint8Array([1])) =>
    all(after(new Response(source), () => source.fill(2))),
  'response: headers are copied': (r, headers = { a: '1' }) =>
    all(after(new Response('', { headers }), () => (headers.a = '2'))),
  'response: options': () => all(new Response('a', { status: 404, statusText: 'Gone', headers: [['A', '1']] })),
  'response: odd values': () => all(new Response('a', { status: '201', headers: { a: ' 1 ', A: 2 } })),
  'response: bad status': () => new Response('', { status: 99 }),
  'response: body with 204': () => new Response('', { status: 204 }),
  'response: bad header': () => new Response('', { headers: { a: '1\r\nb: 2' } }),
  'response: without new': () => Response(''),
  'response: json': () => all(Response.json({ a: 1 }, { status: 201 })),
  'response: json of nothing': () => Response.json(undefined),
  'response: redirect': () => all(Response.redirect('http://example.test/', 301)),
  'response: clone': async (r, a = new Response('a')) => [
    await all(a.clone()),
    a.body.locked,
    await all(a.clone()),
    await all(a),
  ],
  'response: clone after use': async (r, a = new Response('a')) => [await a.text(), a.clone()],
  'response: wrapped': async (r, a = new Response('a', { status: 201 })) => [
    await all(new Response(a.body, a)),
    a.bodyUsed,
  ],
  'response: wrapped after use': async (r, a = new Response('a')) => [await a.text(), new Response(a.body)],
  'response: changed type': async () =>
    (await after(new Response('a'), (a) => [a.body, a.headers.set('content-type', 'a/b')]).blob()).type,
  'response: kinds': () =>
    [new Response('a'), new loaded.Response('a'), Response.error()].map((a) => [
      a instanceof Response,
      a instanceof loaded.Response,
      a.constructor === Response,
      `${a}`,
    ]),
  'response: subclass': async () => {
    class Mine extends Response {}
    return [new Mine('a') instanceof Mine, new Response('a') instanceof Mine, await all(new Mine('a'))];
  },
};

const kept = {};

const replies = {
  text: () => new Response('é'),
  bytes: () => new Response(new Uint8Array([0, 255]), { status: 201 }),
  nothing: () => new Response(null, { status: 204 }),
  json: () => Response.json([1], { headers: { 'X-A': '1' } }),
  cookies: () =>
    new Response('', {
      headers: [
        ['Set-Cookie', 'a=1'],
        ['Set-Cookie', 'b=2'],
      ],
    }),
  changed: () => after(new Response('a'), ({ headers }) => [headers.delete('content-type'), headers.set('a', '1')]),
  wrapped: (a = new Response('a', { status: 202 })) => new Response(a.body, a),
  read: () => after(new Response('a'), (a) => a.text()),
  kept: () => (kept.response ??= new Response('once')),
};

export function make(replaceGlobals) {
  return {
    replaceGlobals,
    error: (error) => ({ status: error.status ?? 500, body: error.code }),
    async fetch(request, { remoteAddress, data }) {
      const url = new URL(request.url);
      const name = url.searchParams.get('name');
      if (url.pathname === '/reply') return replies[name]();
      if (url.pathname === '/context') return Response.json([remoteAddress, data, Response !== loaded.Response]);
      if (url.pathname === '/json') return Response.json(await request.json());
      if (url.pathname === '/relay') {
        const reply = await fetch(new Request(`${url.origin}/json`, request));
        return reply instanceof Response ? reply : new Response('not a Response');
      }
      if (url.pathname !== '/probe') return new Response(`${request.method} ${request.url}`);
      try {
        return Response.json({ value: await probes[name](request) });
      } catch (error) {
        return Response.json({ thrown: error.name });
      }
    },
  };
}
