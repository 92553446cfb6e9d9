// The server as a whole: listening, closing, and its options.
import channels from 'node:diagnostics_channel';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { until } from '../../support/until.mjs';
import { CLOSE, head, hello, HOST, listening } from '../support.mjs';

/** Asks a server of this process, and closes it. */
async function askOnce(server) {
  const address = server.address();
  const host = address.address === '::' ? HOST : address.address;
  const socket = net.connect(typeof address === 'string' ? address : { host, port: address.port });
  socket.write(head('GET /', CLOSE));
  const reply = await text(socket);
  await once(server.close(), 'close');
  return reply;
}

/** Each makes servers of its own, in the process that gets the request. */
const listeners = {
  async '/forms'(dir) {
    const path = `${dir}/a.sock`;
    const forms = [[0], ['0', HOST], [{ port: 0, host: HOST, backlog: 7 }], [0, 'localhost'], [path], [{ path }]];
    const seen = [];
    for (const args of forms) {
      const server = await listening(http.createServer(hello), ...args);
      const { family, address } = server.address();
      seen.push([family, address, await askOnce(server), server.address() === null, fs.existsSync(path)]);
    }
    return seen;
  },
  async '/taken'() {
    const first = await listening(http.createServer());
    const { port } = first.address();
    const second = http.createServer().listen(port, HOST);
    const [error] = await once(second, 'error');
    await once(first.close(), 'close');
    return [error.code, error.syscall, error.address, error.port === port, second.listening];
  },
  async '/again'() {
    const server = await listening(http.createServer(hello));
    const { port } = server.address();
    server.close();
    return askOnce(await listening(server, port, HOST));
  },
};

const jsonOf =
  (path) =>
  async ({ dial }) =>
    (await (await dial()).request(path)).json;
const heardOn =
  (prefix) =>
  async ({ talk, logged }) => {
    await talk(head('GET /', CLOSE));
    await until(() => logged().some((entry) => entry.includes('finish')));
    return logged().filter((entry) => entry.startsWith(prefix));
  };

const inEveryCopy = (why) => ({ 'offload-all': why, workers: why });

/** @type {Record<string, import('../table.mjs').Scene>} */
export const servers = {
  'listen()': {
    server: (log, { dir }) =>
      http.createServer(async (req, res) => res.end(JSON.stringify(await listeners[req.url](dir)))),
    cases: {
      'its forms': jsonOf('/forms'),
      'a port that is taken': jsonOf('/taken'),
      'again, on the same port': jsonOf('/again'),
    },
    skip: { ...inEveryCopy('only the first copy opens ports'), serve: 'an app does not listen' },
  },

  'with no clientError listener': {
    server: () => http.createServer({ maxHeaderSize: 200 }, hello),
    cases: {
      maxHeaderSize: ({ talk }) => talk(head('GET /', `X: ${'x'.repeat(300)}\r\n${CLOSE}`)),
      nonsense: ({ talk }) => talk('NOT HTTP\r\n\r\n'),
    },
    skip: { serve: { maxHeaderSize: 'limits.headerBytes stands for it', nonsense: "the loop's own 400 has a body" } },
  },

  timeouts: {
    server() {
      const options = {
        headersTimeout: 200,
        requestTimeout: 400,
        connectionsCheckingInterval: 20,
        keepAliveTimeout: 1,
      };
      return http.createServer(options, (req, res) => {
        if (req.url === '/') res.end();
        if (req.url === '/slow') res.setTimeout(20, () => res.end('timed out'));
      });
    },
    cases: {
      headersTimeout: ({ talk }) => talk('GET / HT'),
      requestTimeout: ({ talk }) => talk(head('PUT /x', 'Content-Length: 1\r\n')),
      keepAliveTimeout: ({ talk }) => talk(head('GET /')),
      'res.setTimeout()': ({ talk }) => talk(head('GET /slow', CLOSE)),
    },
    skip: {
      serve: Object.fromEntries(
        ['headersTimeout', 'requestTimeout', 'keepAliveTimeout'].map((name) => [
          name,
          'the option timeouts stands for it',
        ]),
      ),
    },
  },

  'close()': {
    server(log) {
      const held = {};
      const server = http.createServer((req, res) => {
        held[req.url] = res;
        if (Object.keys(held).length < 2) return;
        server.close(() => log('closed'));
        held['/cut'].req.on('data', () => server.closeAllConnections());
        held['/finish'].end('late');
      });
      return server;
    },
    cases: {
      'it lets a request finish, and closeAllConnections() does not': async ({ dial, talk, logged }) => {
        const cut = await dial();
        cut.write(head('PUT /cut', 'Content-Length: 1\r\n'));
        const finished = await talk(head('GET /finish', CLOSE));
        cut.write('!');
        return [finished, await cut.closed(), await until(() => logged()[0])];
      },
    },
    skip: { ...inEveryCopy('each copy closes its own server'), serve: "the server's close() cannot stop the loop" },
  },

  maxConnections: {
    server: (log) =>
      Object.assign(http.createServer(hello), { maxConnections: 1 }).on('drop', ({ remoteAddress }) =>
        log(remoteAddress),
      ),
    cases: {
      'a second client is dropped': async ({ dial, logged }) => {
        await (await dial()).request('/');
        (await dial()).send('/');
        return until(() => logged()[0]);
      },
    },
    skip: { workers: 'each copy counts its own' },
  },

  'setSecureContext()': {
    secure: true,
    server(log, { identity, renewed }) {
      const server = https.createServer(identity, (req, res) => res.end(server.setSecureContext(renewed)));
      return server;
    },
    cases: {
      'the next client gets the new certificate': async ({ dial }) => {
        await (await dial()).request('/');
        return (await dial()).socket.getPeerCertificate().subject.CN;
      },
    },
    skip: { ...inEveryCopy('each copy renews its own'), serve: 'a reload reads the option tls again' },
  },

  diagnostics_channel: {
    server(log) {
      const server = http.createServer(hello);
      for (const name of ['net.server.socket', 'http.server.request.start', 'http.server.response.finish']) {
        channels.subscribe(name, (message) => {
          if ((message.server ?? message.socket.server) === server) log(`${name} ${Object.keys(message)}`);
        });
      }
      return server;
    },
    cases: { 'of node:http': heardOn('http.'), 'of node:net': heardOn('net.') },
  },
};
