// Each scene has a server and its client, and returns what both saw. That has to be the same under `node` and `run`.
const { AsyncLocalStorage } = require('node:async_hooks');
const { fork, spawn } = require('node:child_process');
const { createHash } = require('node:crypto');
const channels = require('node:diagnostics_channel');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const net = require('node:net');
const { buffer, text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const tls = require('node:tls');

const HOST = '127.0.0.1';
const CLOSE = 'Connection: close\r\n';
const identity = { key: process.env.KEY, cert: process.env.CERT };
const head = (line, more = '') => `${line} HTTP/1.1\r\nHost: x\r\n${more}\r\n`;
const undated = (reply) => reply.replace(/^Date: .*\r\n/gm, '');
const sum = (bytes) => createHash('sha1').update(bytes).digest('hex');
const hello = (req, res) => res.end('hello');

async function listening(server, ...args) {
  await once(server.listen(...(args.length > 0 ? args : [0, HOST])), 'listening');
  return server;
}

function dial(server, options) {
  const address = server.address();
  if (typeof address === 'string') return net.connect(address);
  const where = { host: HOST, port: address.port, ca: process.env.CA, ...options };
  return server instanceof tls.Server ? tls.connect(where) : net.connect(where);
}

/** All that the server says until it closes the connection. */
async function talk(server, bytes, options) {
  const socket = dial(server, options);
  socket.write(bytes);
  return undated(await text(socket));
}

async function using(server, use) {
  try {
    return await use(await listening(server));
  } finally {
    await once(server.close(), 'close');
  }
}

const scenes = {
  async 'forms of listen()'() {
    const path = `${process.env.DIR}/a.sock`;
    const seen = [];
    for (const args of [
      [0],
      ['0', HOST],
      [{ port: 0, host: HOST, backlog: 7 }],
      [0, 'localhost'],
      [path],
      [{ path }],
    ]) {
      const server = await listening(http.createServer(hello), ...args);
      const address = server.address();
      const reply = await talk(server, head('GET /', CLOSE), {
        host: address.address === '::' ? HOST : address.address,
      });
      await once(server.close(), 'close');
      seen.push([address.family, address.address, reply, server.address(), fs.existsSync(path)]);
    }
    return seen;
  },

  'a port that is taken': () =>
    using(http.createServer(), async (first) => {
      const { port } = first.address();
      const second = http.createServer().listen(port, HOST);
      const [error] = await once(second, 'error');
      return [error.code, error.syscall, error.address, error.port === port, second.listening];
    }),

  async 'listening again, on the same port'() {
    const server = await listening(http.createServer(hello));
    const { port } = server.address();
    server.close();
    await listening(server, port, HOST);
    const reply = await talk(server, head('GET /', CLOSE));
    await once(server.close(), 'close');
    return reply;
  },

  'interim replies, reasons and trailers'() {
    const server = http.createServer().on('checkContinue', async (req, res) => {
      res.writeEarlyHints({ link: '</a.css>; rel=preload' });
      res.writeContinue();
      const body = await text(req);
      res.writeHead(299, 'Fine', { Trailer: 'Sum' }).write(body);
      res.addTrailers({ Sum: req.trailers.sum });
      res.end();
    });
    const fields = `Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n${CLOSE}`;
    return using(server, () => talk(server, `${head('POST /', fields)}2\r\nab\r\n0\r\nSum: 7\r\n\r\n`));
  },

  'pipelined requests share one socket'() {
    const sockets = new Set();
    const server = http.createServer((req, res) => {
      const { socket } = req;
      sockets.add(socket);
      const facts = [socket instanceof net.Socket, socket.localPort === server.address().port, socket.remoteAddress];
      setTimeout(() => res.end(`${req.url} ${facts} ${sockets.size}`), req.url === '/1' ? 30 : 0);
    });
    return using(server, () => talk(server, head('GET /1') + head('HEAD /2') + head('GET /3', CLOSE)));
  },

  'bad requests'() {
    const server = http.createServer({ maxHeaderSize: 200 }, hello);
    return using(server, async () => {
      const large = await talk(server, head('GET /', `X: ${'x'.repeat(300)}\r\n`));
      server.on('clientError', (error, socket) => socket.end(`HTTP/1.1 400 ${error.code}\r\n\r\n`));
      return [large, await talk(server, 'NOT HTTP\r\n\r\n')];
    });
  },

  'upgrade and connect'() {
    const takeOver = (req, socket, early) => {
      socket.write(`HTTP/1.1 ${req.method === 'GET' ? 101 : 200} Go\r\n\r\n${socket.remoteAddress} `);
      socket.unshift(early);
      socket.once('data', (bytes) => socket.end(`${bytes} ${socket.bytesRead}`));
    };
    const server = http.createServer(hello).on('upgrade', takeOver).on('connect', takeOver);
    const heads = [head('GET /', 'Connection: Upgrade\r\nUpgrade: x\r\n'), head('CONNECT a:1')];
    return using(server, () => Promise.all(heads.map((each) => talk(server, `${each}early`))));
  },

  'TLS inside a tunnel'() {
    const server = http.createServer().on('connect', (req, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      new tls.TLSSocket(socket, { isServer: true, ...identity }).end('secret');
    });
    return using(server, async () => {
      const socket = dial(server);
      socket.write(head('CONNECT localhost:1'));
      await once(socket, 'data');
      return text(tls.connect({ socket, ca: process.env.CA, servername: 'localhost' }));
    });
  },

  'a socket goes to another process'() {
    const server = http.createServer((req) => {
      if (req.url === '/send') return void fork(__filename, ['child']).send('', req.socket);
      spawn('echo', ['as output'], { stdio: ['ignore', req.socket, 'inherit'] }).on('exit', () => req.socket.destroy());
    });
    // Node's own throws once a socket has been sent away.
    server.closeIdleConnections = () => {};
    return using(server, () => Promise.all(['/send', '/spawn'].map((path) => talk(server, head(`GET ${path}`)))));
  },

  async 'large bodies, to a slow reader'() {
    const bytes = Buffer.alloc(16 << 20, 'abcdefghijk');
    const exchange = async (server) => {
      const socket = dial(server);
      socket.write(head('POST /', `Content-Length: ${bytes.length}\r\n${CLOSE}`));
      socket.write(bytes);
      await sleep(100);
      const reply = await buffer(socket);
      return sum(reply.subarray(reply.indexOf('\r\n\r\n') + 4)) === sum(bytes);
    };
    const echo = (req, res) => req.pipe(res.setHeader('Content-Length', bytes.length));
    const whole = async (req, res) => res.end(String(await buffer(req)));
    return [await using(http.createServer(echo), exchange), await using(https.createServer(identity, whole), exchange)];
  },

  'a client that leaves'() {
    const server = http.createServer();
    return using(server, async () => {
      const socket = dial(server);
      socket.write(`${head('POST /', 'Content-Length: 9\r\n')}abc`);
      const [req, res] = await once(server, 'request');
      socket.destroy();
      const [[error]] = await Promise.all([once(req.resume(), 'error'), once(res, 'close')]);
      return [error.code, req.complete, res.writableFinished];
    });
  },

  'a replaced setTimeout() of sockets'() {
    const server = http.createServer((req, res) => {
      const { setTimeout } = net.Socket.prototype;
      net.Socket.prototype.setTimeout = (ms) => res.write(`heard ${ms}`);
      req.socket.setTimeout(12_345);
      net.Socket.prototype.setTimeout = setTimeout;
      res.end();
    });
    return using(server, () => talk(server, head('GET /', CLOSE)));
  },

  timeouts() {
    const options = { headersTimeout: 200, requestTimeout: 400, connectionsCheckingInterval: 20, keepAliveTimeout: 1 };
    const server = http.createServer(options, (req, res) => {
      if (req.url === '/') res.end();
      if (req.url === '/slow') res.setTimeout(20, () => res.end('timed out'));
    });
    const requests = ['GET / HT', head('GET /'), head('GET /slow', CLOSE), head('PUT /x', 'Content-Length: 1\r\n')];
    return using(server, () => Promise.all(requests.map((each) => talk(server, each))));
  },

  async 'close() lets a request finish, and closeAllConnections() does not'() {
    const server = await listening(http.createServer());
    const [first, second] = [talk(server, head('GET /finish', CLOSE)), talk(server, head('GET /cut'))];
    const replies = {};
    await new Promise((resolve) => server.on('request', (req, res) => (replies[req.url] = res) && resolve()));
    while (Object.keys(replies).length < 2) await sleep(5);
    const closed = once(server.close(), 'close');
    replies['/finish'].end('late');
    const finished = await first;
    server.closeAllConnections();
    await closed;
    return [finished, await second];
  },

  maxConnections() {
    const server = Object.assign(http.createServer(hello), { maxConnections: 1 });
    return using(server, async () => {
      const first = dial(server);
      first.write(head('GET /'));
      await once(first, 'data');
      const second = dial(server).on('error', () => {});
      second.write(head('GET /'));
      const [{ remoteAddress }] = await once(server, 'drop');
      first.destroy();
      second.destroy();
      return remoteAddress;
    });
  },

  async diagnostics_channel() {
    const seen = [];
    const names = ['net.server.socket', 'http.server.request.start', 'http.server.response.finish'];
    const listener = (message, name) => seen.push(`${name} ${Object.keys(message)}`);
    for (const name of names) channels.subscribe(name, listener);
    await using(http.createServer(hello), (server) => talk(server, head('GET /', CLOSE)));
    for (const name of names) channels.unsubscribe(name, listener);
    return seen;
  },

  'async context'() {
    const storage = new AsyncLocalStorage();
    const server = http.createServer((req, res) => {
      const before = storage.getStore();
      storage.enterWith(req.url);
      setTimeout(() => res.end(`${before} ${storage.getStore()}`));
    });
    return using(server, async () => [
      await talk(server, head('GET /a', CLOSE)),
      await talk(server, head('GET /b', CLOSE)),
    ]);
  },

  'TLS details'() {
    const events = [];
    const server = https.createServer(identity, ({ socket }, res) => {
      const { encrypted, authorized, servername, alpnProtocol, remoteAddress } = socket;
      const asked = [socket.getProtocol(), socket.getCipher(), socket.getPeerCertificate(), socket.isSessionReused()];
      const own = [socket instanceof tls.TLSSocket, socket.getCertificate().subject.CN];
      res.end(JSON.stringify([encrypted, authorized, servername, alpnProtocol, remoteAddress, asked, own, events]));
    });
    for (const name of ['connection', 'secureConnection']) server.on(name, () => events.push(name));
    const options = { servername: 'localhost', ALPNProtocols: ['http/1.1'], ciphers: 'TLS_AES_128_GCM_SHA256' };
    return using(server, () => talk(server, head('GET /', CLOSE), options));
  },

  'a new certificate'() {
    const server = https.createServer(identity, hello);
    return using(server, async () => {
      server.setSecureContext({ key: process.env.NEXT_KEY, cert: process.env.NEXT_CERT });
      const socket = dial(server);
      await once(socket, 'secureConnect');
      const { CN } = socket.getPeerCertificate().subject;
      socket.destroy();
      return CN;
    });
  },
};

async function main() {
  // A scene that waits for nothing that is alive ends the process quietly, so the reader must know what to expect.
  console.log(JSON.stringify(Object.keys(scenes)));
  for (const [name, scene] of Object.entries(scenes)) console.log(JSON.stringify([name, await scene()]));
}

if (process.argv[2] === 'child') {
  process.once('message', (_, socket) => socket.end('as a message', () => process.exit()));
} else if (Number(process.env.PENTALOOP_WORKER_ID ?? 0) === 0) {
  main();
} else {
  setInterval(() => {}, 1000);
}
