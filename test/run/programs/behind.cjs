// A plain program, for the options that put a loop in front of it. It has a second server, for its metrics.
const fs = require('node:fs');
const http = require('node:http');
const { BlockList } = require('node:net');
const { gzipSync } = require('node:zlib');
const { WebSocketServer } = require('ws');

const TEXT = 'some text '.repeat(1000);
let calls = 0;

const routes = {
  text: (req, res) => res.setHeader('Content-Type', 'text/plain').end(TEXT),
  packed: (req, res) =>
    res.writeHead(200, { 'Content-Type': 'text/plain', 'Content-Encoding': 'gzip' }).end(gzipSync(TEXT)),
  fresh: (req, res) => res.setHeader('Cache-Control', 'public, max-age=600').end(String(++calls)),
  size(req, res) {
    let sizeBytes = 0;
    req.on('data', (piece) => (sizeBytes += piece.length)).on('end', () => res.end(String(sizeBytes)));
  },
  stuck(req, res) {
    fs.writeSync(1, 'stuck\n');
    while (!fs.existsSync('gate'));
    res.end('free');
  },
  last(req, res) {
    res.end('last');
    process.exit(3);
  },
  slow(req, res) {
    res.write('first ');
    setTimeout(() => res.end('second'), 50);
  },
  late: (req, res) => setTimeout(() => res.end('late'), 50),
  again(req, res) {
    const { port } = server.address();
    server.close(() => console.log('first closed'));
    http
      .createServer((next, reply) => (res.end('old'), reply.end('new')))
      .listen(port, '127.0.0.1', () => console.log('again'));
  },
  unref(req, res) {
    for (const each of [server, second]) each.unref();
    setTimeout(() => res.setHeader('Connection', 'close').end('still here'), 20);
  },
};

function describe({ httpVersion, headers, socket }, res) {
  const { encrypted = false, remoteAddress } = socket;
  res.end(JSON.stringify({ httpVersion, host: headers.host, cookie: headers.cookie, encrypted, remoteAddress }));
}

const listener = (req, res) => (routes[req.url.slice(1)] ?? describe)(req, res);
const [server, second] = [http.createServer(listener), http.createServer(listener)];
// A client of the test is never idle for long, but its machine may be slow.
server.keepAliveTimeout = 0;
server.httpAllowHalfOpen = true;
if (process.env.BLOCKED) (server.blockList = new BlockList()).addAddress(process.env.BLOCKED);
new WebSocketServer({ server }).on('connection', (ws, req) =>
  ws.on('message', (data) => ws.send(`${data} ${req.socket.encrypted}`)),
);
process.on('SIGTERM', () => server.close(() => second.close(() => console.log('closed'))));
server.listen(Number(process.env.FIRST ?? 0), '127.0.0.1', () =>
  second.listen(Number(process.env.SECOND ?? 0), '127.0.0.1', () =>
    console.log(`second ${second.address().port}\nlistening ${server.address().port}`),
  ),
);
