// What an API with routes does, by the CPU time of a request, since the client limits the rate of the fastest servers.
import { HELLO, HUGE, LARGE, receipt } from '../apps/work.mjs';
import { inBench } from '../harness/install.mjs';
import { runClient, withCpu, wrk } from '../harness/measures.mjs';
import { bun, deno, pentaloop } from '../harness/subjects.mjs';
import { subjectsNamed } from '../peers/index.mjs';

const order = { id: 4711, items: [1, 2, 3].map((n) => ({ sku: `SKU-${1000 + n}`, quantity: n })) };
const headers = {
  'User-Agent': 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
  Accept: 'application/json, text/plain, */*',
  'Accept-Encoding': 'gzip, deflate, br, zstd',
  'Accept-Language': 'en-GB,en;q=0.9',
  'Content-Type': 'application/json',
  Cookie: `session=${'0123456789abcdef'.repeat(4)}; theme=dark`,
  Origin: 'https://shop.example',
  Referer: 'https://shop.example/basket',
};

/** @type {(metric: string, atMost: number, peer: string) => import('../harness/types.mjs').Target} */
const cost = (metric, atMost, peer) => ({ subject: 'sped', metric, peer, atMost });

/** @type {(size: string, path: string, body: Buffer) => import('../harness/types.mjs').Case} */
const download = (size, path, body) => ({
  title: `Replies of ${size}, from a handler's Buffer and from nginx's file`,
  subjects: ['sped', 'nginx', 'bun'],
  measure: wrk({ path, expect: body.toString(), connections: 32 }),
  targets: [cost('cpuUs', 1.1, 'nginx')],
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    sped: pentaloop('apps/api.mjs', { model: 'sped', config: { limits: { bodyBytes: 64 << 20 } } }),
    bun: bun('peers/bun-api.mjs'),
    deno: deno('peers/deno.mjs'),
    ...subjectsNamed('floor', 'nginx', 'fastify', 'node:http'),
  },
  cases: {
    hello: {
      title: '13-byte replies on 128 connections',
      measure: wrk({ expect: HELLO }),
      targets: [cost('userUs', 0.45, 'bun')],
    },
    call: {
      title: "A parameter, eight of a browser's headers, and JSON both ways",
      subjects: ['sped', 'bun', 'deno', 'fastify'],
      measure: wrk({
        method: 'POST',
        path: '/users/42/orders',
        headers,
        body: JSON.stringify(order),
        expect: JSON.stringify(receipt('42', headers['Accept-Language'], order)),
      }),
      targets: [cost('userUs', 0.65, 'bun'), cost('userUs', 0.3, 'fastify')],
    },
    pipelined: {
      title: '13-byte replies, pipelined 16 deep',
      subjects: ['sped', 'floor'],
      measure: wrk({ pipeline: 16 }),
      targets: [cost('cpuUs', 1.4, 'floor')],
    },
    large: download('64 KiB', '/large', LARGE),
    huge: download('1 MiB', '/huge', HUGE),
    upload: {
      title: 'Uploads of 64 MiB, read as a stream',
      subjects: ['sped', 'node:http'],
      measure: (server, context) =>
        withCpu(server, async () =>
          JSON.parse(await runClient([process.execPath, inBench('programs/upload.mjs'), `${server.port}`], context)),
        ),
      targets: [{ subject: 'sped', metric: 'rate', peer: 'node:http', atLeast: 1.2 }],
    },
  },
};
