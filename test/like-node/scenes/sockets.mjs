// A connection's socket: its life, its errors, and what a program may do with it.
import { spawn } from 'node:child_process';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import tls from 'node:tls';
import { outcome } from '../../support/client.mjs';
import { until } from '../../support/until.mjs';
import { CLOSE, head, hello } from '../support.mjs';

const HEAD = 'PUT / HTTP/1.1\r\nHost: a\r\n';
const CHUNKED = `${HEAD}Transfer-Encoding: chunked\r\n\r\n`;

/** An extra copy hears of a socket for each offloaded request. The scenes follow the client's own. */
const hasClients = !process.env.OFFLOADS || process.env.PENTALOOP_WORKER_ID === '0';

const logging = (log, listener, options = {}) =>
  http.createServer(options, listener).on('connection', (socket) => {
    if (!hasClients) return;
    log('connection');
    socket.on('close', () => log('close'));
  });

/** Makes cases of functions that use one client. Each gives its result, and the log once the socket has closed. */
function onOneConnection(uses) {
  const asCase =
    (use) =>
    async ({ dial, logged }) => {
      const seen = await use(await dial(), logged);
      await until(() => logged().includes('close'), 'the socket to close');
      return { seen, log: logged() };
    };
  return Object.fromEntries(Object.entries(uses).map(([title, use]) => [title, asCase(use)]));
}

function withLives(log) {
  const server = logging(log, (req, res) => {
    const { socket } = req;
    socket.served = (socket.served ?? 0) + 1;
    log([socket.served, res.socket === socket, socket._httpMessage === res]);
    if (req.url === '/end') res.on('finish', () => socket.end());
    if (req.url === '/close-idle') res.on('close', () => setImmediate(() => server.closeIdleConnections()));
    if (req.url === '/count') return server.getConnections((error, count) => res.end(String(count)));
    if (req.url === '/timeout') return socket.setTimeout(1, () => log('timeout'));
    if (req.url !== '/close-all') return res.end('ok');
    res.on('close', () => log(['gone', socket.destroyed]));
    setImmediate(() => server.closeAllConnections());
  });
  // So that nothing but the case closes a connection.
  return Object.assign(server, { keepAliveTimeout: 0 });
}

const withClientError = (options) => (log) => {
  const refused = new WeakSet();
  const listener = (req, res) => req.resume().on('end', () => res.end());
  return logging(log, listener, options).on('clientError', (error, socket) => {
    // Node goes on parsing what it has refused, and may find more.
    if (!refused.has(socket)) log([error.code, error.message.split(':')[0], socket.writable]);
    refused.add(socket);
    if (!socket.writable) return;
    socket.write('HTTP/1.1 418 Tea\r\n');
    setImmediate(() => socket.end(Buffer.from(`\r\n${error.code}`)));
  });
};

const sending = (bytes) => (client) => client.write(bytes).then(() => client.closed());
const endingWith = (bytes) => (client) => (client.end(bytes), client.closed());
const textsOf = async (client, ...paths) => {
  const texts = [];
  for (const path of paths) texts.push((await client.request(path)).text);
  return texts;
};

const OWN_SERVER = "an offloaded handler calls its own copy's server";
const OWN_SOCKET = 'each offloaded request has a socket of its own, with no descriptor';

const RECEIVER = `process.once('message', (_, socket) => socket.end('as a message', () => process.exit()))`;

/** @type {Record<string, import('../table.mjs').Scene>} */
export const sockets = {
  "a socket's life": {
    server: withLives,
    cases: onOneConnection({
      'a client that leaves': async (client) => [await textsOf(client, '/', '/'), client.end(), await client.closed()],
      'end()': async (client) => [await textsOf(client, '/end'), await client.closed()],
      'a timeout': (client) => outcome(client.request('/timeout')),
      'closeIdleConnections()': async (client) => [
        await textsOf(client, '/count', '/close-idle'),
        await client.closed(),
      ],
      'closeAllConnections()': (client) => outcome(client.request('/close-all')),
      'a client that never sends': async (client, logged) => [await until(() => logged()[0]), client.destroy()],
    }),
    skip: { 'offload-all': { 'closeIdleConnections()': OWN_SERVER, 'closeAllConnections()': OWN_SERVER } },
  },

  'a connection listener that refuses': {
    server: (log) => logging(log, hello).on('connection', (socket) => socket.destroy()),
    cases: onOneConnection({ 'a client that has sent nothing': (client) => client.closed() }),
  },

  clientError: {
    server: withClientError(),
    cases: onOneConnection({
      nonsense: sending('\0nonsense'),
      'a bad path': sending('GET /\x7f HTTP/1.1\r\n\r\n'),
      'a bad version': sending('GET / HTTP/3.0\r\n\r\n'),
      'a bad name': sending('GET / HTTP/1.0\r\nA b: c\r\n\r\n'),
      'a bad length': sending(`${HEAD}Content-Length: x\r\n\r\n`),
      'two lengths': sending(`${HEAD}Content-Length: 1\r\nContent-Length: 1\r\n\r\n`),
      'a length and chunks': sending(`${HEAD}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n`),
      'a long head': sending(`${HEAD}A: ${'a'.repeat(33_000)}\r\n\r\n`),
      'a bad chunk': sending(`${CHUNKED}x\r\n`),
      'an end within the head': endingWith(HEAD),
      'an end within the body': endingWith(`${CHUNKED}2\r\na`),
      'a reset': async (client) => [(await client.request('/')).status, client.reset()],
    }),
  },

  'clientError, with a short headersTimeout': {
    server: withClientError({ headersTimeout: 50, requestTimeout: 50, connectionsCheckingInterval: 20 }),
    serve: { timeouts: { stallMs: 0, headMs: 50 } },
    cases: onOneConnection({ 'a slow head': sending(HEAD) }),
  },

  'req.socket': {
    server() {
      const seen = new Set();
      const server = http.createServer((req, res) => {
        const { socket } = req;
        if (req.url === '/patched') {
          const { setTimeout } = net.Socket.prototype;
          net.Socket.prototype.setTimeout = (ms) => res.write(`heard ${ms}`);
          socket.setTimeout(12_345);
          net.Socket.prototype.setTimeout = setTimeout;
          return res.end();
        }
        if (req.url === '/kind')
          return res.end(`${socket instanceof net.Socket} ${socket.localPort === server.address()?.port}`);
        const reply = `${req.url} ${socket.remoteAddress} ${seen.add(socket).size}`;
        setTimeout(() => res.end(reply), req.url === '/1' ? 30 : 0);
      });
      return server;
    },
    cases: {
      'pipelined requests share it': ({ talk }) => talk(head('GET /1') + head('HEAD /2') + head('GET /3', CLOSE)),
      'it is a net.Socket': ({ talk }) => talk(head('GET /kind', CLOSE)),
      'a replaced setTimeout() is called': ({ talk }) => talk(head('GET /patched', CLOSE)),
    },
    skip: {
      serve: { 'it is a net.Socket': 'a server that does not listen has no address' },
      'offload-all': { 'pipelined requests share it': OWN_SOCKET },
    },
  },

  'taking a connection over': {
    server(log, { identity }) {
      const takeOver = (req, socket, early) => {
        socket.write(`HTTP/1.1 ${req.method === 'GET' ? 101 : 200} Go\r\n\r\n`);
        if (req.url === 'tls:1') return new tls.TLSSocket(socket, { isServer: true, ...identity }).end('secret');
        socket.unshift(early);
        socket.once('data', (bytes) =>
          socket.end(`${bytes} ${req.url === 'count:1' ? socket.bytesRead : socket.remoteAddress}`),
        );
      };
      return http.createServer(hello).on('upgrade', takeOver).on('connect', takeOver);
    },
    cases: {
      upgrade: ({ talk }) => talk(`${head('GET /', 'Connection: Upgrade\r\nUpgrade: x\r\n')}early`),
      connect: ({ talk }) => talk(`${head('CONNECT a:1')}early`),
      bytesRead: ({ talk }) => talk(`${head('CONNECT count:1')}early`),
      'TLS inside a tunnel': async ({ dial, ca }) => {
        const client = await dial();
        client.write(head('CONNECT tls:1'));
        await client.head();
        return text(tls.connect({ socket: client.socket, ca, servername: 'localhost' }));
      },
    },
  },

  'a socket goes to another process': {
    server() {
      const server = http.createServer(({ url, socket }) => {
        if (url === '/send')
          return spawn(process.execPath, ['-e', RECEIVER], { stdio: [0, 1, 2, 'ipc'] }).send('', socket);
        spawn('echo', ['as output'], { stdio: ['ignore', socket, 'inherit'] }).on('exit', () => socket.destroy());
      });
      // Node's own throws once a socket has been sent away.
      return Object.assign(server, { closeIdleConnections() {} });
    },
    cases: {
      'in a message': ({ talk }) => talk(head('GET /send')),
      'as its output': ({ talk }) => talk(head('GET /spawn')),
    },
    skip: {
      serve: 'the loop keeps the descriptor',
      managed: 'the loop keeps the descriptor',
      'offload-all': OWN_SOCKET,
    },
  },

  'a TLS socket': {
    secure: true,
    server(log, { identity }) {
      const server = https.createServer(identity, ({ url, socket }, res) => {
        if (url === '/kind') return res.end(`${socket instanceof tls.TLSSocket} ${socket.getCertificate().subject.CN}`);
        const { encrypted, authorized, servername, alpnProtocol, remoteAddress } = socket;
        const asked = [socket.getProtocol(), socket.getCipher(), socket.getPeerCertificate(), socket.isSessionReused()];
        res.end(JSON.stringify([encrypted, authorized, servername, alpnProtocol, remoteAddress, asked]));
      });
      for (const name of ['connection', 'secureConnection']) server.on(name, () => hasClients && log(name));
      return server;
    },
    cases: {
      'its details and events': async ({ talk, logged }) => {
        const options = { servername: 'localhost', ALPNProtocols: ['http/1.1'], ciphers: 'TLS_AES_128_GCM_SHA256' };
        return [await talk(head('GET /', CLOSE), options), logged()];
      },
      'it is a TLSSocket': ({ talk }) => talk(head('GET /kind', CLOSE)),
    },
  },
};
