// A program with state, slow routes and sessions. Each reply says which copy made it.
const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const net = require('node:net');

const copy = Number(process.env.PENTALOOP_WORKER_ID);
const { KEY: key, CERT: cert, DIR: dir } = process.env;
const sessions = new Set();
let count = 0;

/** Holds the thread until the test makes the file. */
function blockUntil(name) {
  console.log(`blocked ${copy}`);
  while (!fs.existsSync(`${dir}/${name}`)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
}

const server = require(key ? 'node:https' : 'node:http').createServer({ key, cert }, async (req, res) => {
  const query = new URL(req.url, 'http://x').searchParams;
  if (query.has('block')) blockUntil(query.get('block'));
  if (query.has('die')) process.kill(process.pid, 'SIGKILL');
  if (query.has('echo')) return req.pipe(res.setHeader('Copy', copy));
  let issued = query.get('mention') ?? undefined;
  if (query.has('issue')) {
    sessions.add((issued = randomUUID()));
    res.writeEarlyHints({ link: '</a.css>; rel=preload' });
    res.setHeader('Session-Id', issued).setHeader('Set-Cookie', ['other=1', `sid=${issued}; Path=/; HttpOnly`]);
  }
  const given = req.headers['session-id'] ?? /\bsid=([^;]+)/.exec(req.headers.cookie)?.[1] ?? query.get('sid');
  const { remoteAddress, remotePort, localPort, encrypted } = req.socket;
  const facts = { remoteAddress, remotePort, localPort, encrypted, port: server.address().port };
  res.end(JSON.stringify({ sid: issued, copy, pid: process.pid, count: ++count, known: sessions.has(given), facts }));
});

server.on('upgrade', (req, socket) => {
  socket.write(`HTTP/1.1 101 Go\r\nCopy: ${copy}\r\n\r\n`);
  socket.pipe(socket);
});

process.once('SIGTERM', () => {
  console.log(`stopping ${copy}`);
  other.close();
  server.close(() => console.log(`closed ${copy}`));
});

// Such as an exporter of metrics has.
const other = net
  .createServer((socket) => socket.end(`copy ${copy}`))
  .listen(Number(process.env.OTHER_PORT), '127.0.0.1');
server.listen(0, '127.0.0.1', () => console.log(copy === 0 ? `listening ${server.address().port}` : `up ${copy}`));
