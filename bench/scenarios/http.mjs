// Peak HTTP rates, from wrk. Where a target has two bounds, the tighter one is the aim.
import { HELLO, LARGE, summarise } from '../apps/work.mjs';
import { onHalfACore, wrk } from '../harness/measures.mjs';
import { subjectsNamed } from '../peers/index.mjs';

const order = {
  id: 4711,
  items: Array.from({ length: 12 }, (_, n) => ({ sku: `SKU-${1000 + n}`, name: `Item ${n}`, quantity: n, price: 9.5 })),
  note: '',
};
order.note = '.'.repeat(1024 - JSON.stringify(order).length);

const browserHeaders = {
  'User-Agent': 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
  Accept: 'application/json, text/plain, */*',
  'Accept-Encoding': 'gzip, deflate, br, zstd',
  'Accept-Language': 'en-GB,en;q=0.9',
  'Content-Type': 'application/json',
  Cookie: `session=${'0123456789abcdef'.repeat(4)}; theme=dark; consent=1`,
  Origin: 'https://shop.example',
  Referer: 'https://shop.example/basket',
  'Sec-Fetch-Dest': 'empty',
  'Sec-Fetch-Mode': 'cors',
  'Sec-Fetch-Site': 'same-origin',
};

/** @type {(subject: string, atLeast: number, peer: string) => import('../harness/types.mjs').Target} */
const rate = (subject, atLeast, peer) => ({ subject, metric: 'rate', peer, atLeast });

const peers = ['floor', 'node:http', 'node:cluster', 'fastify', 'bun', 'nginx', 'piscina'];

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: subjectsNamed('sped', 'amped', 'mp', ...peers),
  cases: {
    'keep-alive': {
      title: '13-byte replies on 128 connections',
      subjects: ['sped', 'amped', ...peers],
      measure: wrk({ expect: HELLO }),
      targets: [
        rate('sped', 0.9, 'floor'),
        rate('sped', 2.2, 'node:http'),
        { subject: 'sped', metric: 'userUs', peer: 'bun', atMost: 0.6 },
        rate('amped', 0.75, 'sped'),
        rate('amped', 5, 'piscina'),
      ],
    },
    'half-core': {
      title: 'The same, with half a core for the server',
      subjects: ['sped', 'floor', 'bun'],
      measure: onHalfACore(wrk({ expect: HELLO })),
    },
    pipelined: {
      title: '13-byte replies, pipelined 16 deep',
      subjects: ['sped', 'floor', 'node:http', 'bun'],
      measure: wrk({ pipeline: 16 }),
      targets: [rate('sped', 0.7, 'floor'), rate('sped', 0.85, 'floor'), rate('sped', 5, 'bun')],
    },
    json: {
      title: "A JSON POST of 1 KB with a browser's headers, to an async handler",
      subjects: ['sped', 'node:http', 'fastify', 'bun'],
      measure: wrk({
        method: 'POST',
        path: '/order',
        headers: browserHeaders,
        body: JSON.stringify(order),
        expect: JSON.stringify(summarise(order)),
      }),
      targets: [rate('sped', 1, 'bun'), rate('sped', 2, 'node:http')],
    },
    large: {
      title: '64 KiB replies',
      subjects: ['sped', 'nginx', 'bun'],
      measure: wrk({ path: '/large', expect: LARGE.toString() }),
      targets: [rate('sped', 0.9, 'nginx')],
    },
    connect: {
      title: 'A new connection for each request',
      subjects: ['sped', 'nginx', 'node:http'],
      measure: wrk({ headers: { Connection: 'close' } }),
      targets: [rate('sped', 0.9, 'nginx')],
    },
    'round-trip': {
      title: 'The round trip on one connection',
      subjects: ['sped', 'amped'],
      measure: wrk({ connections: 1 }),
      targets: [{ subject: 'amped', metric: 'p50Ms', peer: 'sped', atMost: 2 }],
    },
    'two-connections': {
      title: '13-byte replies on two connections',
      subjects: ['mp', 'node:http'],
      measure: wrk({ connections: 2, expect: HELLO }),
      targets: [rate('mp', 1, 'node:http')],
    },
  },
};
