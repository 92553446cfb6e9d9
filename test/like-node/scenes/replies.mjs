// Requests and their replies.
import { AsyncLocalStorage } from 'node:async_hooks';
import http from 'node:http';
import https from 'node:https';
import { buffer, text } from 'node:stream/consumers';
import { digest, KiB, MiB, noise } from '../../support/bytes.mjs';
import { sleep, until } from '../../support/until.mjs';
import { CLOSE, head } from '../support.mjs';

const handlers = {
  '/request': (req, res) => {
    const { method, url, httpVersion, headers, headersDistinct, rawHeaders, socket } = req;
    const real = req instanceof http.IncomingMessage && res instanceof http.ServerResponse;
    const peer = [socket.remoteAddress, socket.remoteFamily, typeof socket.remotePort, socket.encrypted];
    res.end(JSON.stringify({ method, url, httpVersion, headers, headersDistinct, rawHeaders, real, peer }));
  },
  '/empty': (req, res) => res.end(),
  '/no-content': (req, res) => res.writeHead(204).end('dropped'),
  '/flat-headers': (req, res) => res.writeHead(418, ['X-A', '1', 'X-A', '2', 'X-Empty', '']).end('é'),
  '/latin1': (req, res) => res.end('é', 'latin1'),
  '/hex': (req, res) => res.end('c3a9', 'hex'),
  '/pieces': (req, res) => res.write('a', () => res.write('', () => res.end(Buffer.from('b')))),
  '/corked': (req, res) => [res.cork(), res.write('a'), res.write('b'), res.uncork(), res.end()],
  '/flushed': (req, res) => [res.flushHeaders(), setImmediate(() => res.end('late'))],
  '/sized': (req, res) => [res.setHeader('Content-Length', 3).write('a'), res.end('é')],
  '/sized-whole': (req, res) => res.setHeader('Content-Length', 2).write('ab', () => res.end()),
  '/large': (req, res) => res.end(noise(MiB)),
  '/echo': (req, res) => req.pipe(res),
  '/late-read': async (req, res) => res.end(await sleep(5).then(() => text(req))),
  '/injection': (req, res) => {
    try {
      res.writeHead(200, 'OK', { 'X-A': 'a\r\nX-B: b' }).end('sent');
    } catch (error) {
      res.end(error.code);
    }
  },
};

const requests = [
  { headers: { Cookie: ['a=1', 'b=2'], 'X-twice': ['1', ' 2 '], 'User-Agent': ['first', 'second'] } },
  { body: 'x'.repeat(200 * KiB) },
  { method: 'HEAD' },
];

const askInEachWay =
  (path) =>
  async ({ dial, logged }) => {
    const client = await dial();
    const seen = [];
    for (const options of requests) {
      const since = logged().length;
      const { raw, body } = await client.request(path, options);
      await until(() => logged().length >= since + 4, `the events of ${path}`);
      seen.push([
        `${raw}\r\n`,
        body.length > KiB ? digest(body) : body.toString('latin1'),
        logged().slice(since).sort(),
      ]);
    }
    return seen;
  };

const LARGE_BYTES = 16 * MiB;

async function echoToSlowReader({ dial }) {
  const client = await dial();
  const bytes = Buffer.alloc(LARGE_BYTES, 'abcdefghijk');
  client.socket.pause();
  client.write(head('POST /', `Content-Length: ${bytes.length}\r\n${CLOSE}`));
  client.write(bytes);
  await sleep(100);
  client.socket.resume();
  return digest((await client.reply()).body);
}

const roomy = { limits: { bodyBytes: LARGE_BYTES } };
const untilLogged = (logged, count) => until(() => logged().length >= count && logged());

/** @type {Record<string, import('../table.mjs').Scene>} */
export const replies = {
  'replies and their events': {
    server: (log) =>
      http.createServer((req, res) => {
        for (const name of ['end', 'close', 'aborted']) req.on(name, () => log(`req ${name}`));
        for (const name of ['finish', 'close']) res.on(name, () => log(`res ${name}`));
        handlers[req.url](req, res);
      }),
    cases: Object.fromEntries(Object.keys(handlers).map((path) => [path, askInEachWay(path)])),
  },

  'req.signal, where Node has one': {
    server: (log) =>
      http.createServer((req, res) => {
        const { signal } = req;
        log('request');
        res.on('close', () => setImmediate(() => log(signal?.aborted)));
        if (req.url === '/') req.resume().on('end', () => res.end());
      }),
    cases: {
      'a whole request': async ({ dial, logged }) => (await (await dial()).request('/'), untilLogged(logged, 2)),
      'with a body': async ({ dial, logged }) => {
        await (await dial()).request('/', { body: 'some' });
        return untilLogged(logged, 2);
      },
      'a client that leaves': async ({ dial, logged }) => {
        const client = await dial();
        await client.send('/left');
        await untilLogged(logged, 1);
        client.destroy();
        return untilLogged(logged, 2);
      },
    },
  },

  checkContinue: {
    server: () =>
      http.createServer().on('checkContinue', async (req, res) => {
        res.writeEarlyHints({ link: '</a.css>; rel=preload' });
        res.writeContinue();
        const body = await text(req);
        res.writeHead(299, 'Fine', { Trailer: 'Sum' }).write(body);
        res.addTrailers({ Sum: req.trailers.sum });
        res.end();
      }),
    cases: {
      'interim replies, reasons and trailers': ({ talk }) => {
        const fields = `Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n${CLOSE}`;
        return talk(`${head('POST /', fields)}2\r\nab\r\n0\r\nSum: 7\r\n\r\n`);
      },
    },
  },

  'a large body': {
    server: () => http.createServer((req, res) => req.pipe(res.setHeader('Content-Length', LARGE_BYTES))),
    serve: roomy,
    cases: { 'piped to a slow reader': echoToSlowReader },
  },

  'a large body over TLS': {
    secure: true,
    server: (log, { identity }) => https.createServer(identity, async (req, res) => res.end(String(await buffer(req)))),
    serve: roomy,
    cases: { 'written whole to a slow reader': echoToSlowReader },
  },

  'half a body': {
    server: (log) =>
      http.createServer((req, res) => {
        log('request');
        req.resume().on('error', ({ code }) => log(`req ${code}, complete: ${req.complete}`));
        res.on('close', () => log(`res close, finished: ${res.writableFinished}`));
      }),
    cases: {
      'the client leaves': async ({ dial, logged }) => {
        const client = await dial();
        client.write(`${head('POST /', 'Content-Length: 9\r\n')}abc`);
        await untilLogged(logged, 1);
        client.destroy();
        return (await untilLogged(logged, 3)).sort();
      },
    },
  },

  'async context': {
    server() {
      const storage = new AsyncLocalStorage();
      return http.createServer((req, res) => {
        const before = storage.getStore();
        storage.enterWith(req.url);
        setTimeout(() => res.end(`${before} ${storage.getStore()}`));
      });
    },
    cases: {
      'each connection begins with none': async ({ talk }) => [
        await talk(head('GET /a', CLOSE)),
        await talk(head('GET /b', CLOSE)),
      ],
    },
  },
};
