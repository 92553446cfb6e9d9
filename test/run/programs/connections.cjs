// A program that minds its connections. Each path does the same under /far, which the tests offload, and under /near.
const fs = require('node:fs');
const http = require('node:http');

const copy = Number(process.env.PENTALOOP_WORKER_ID ?? 0);
const { DIR: dir, SETTINGS: settings = '{}', DROP: drop, SHUTDOWN: shutdown } = process.env;
const VERSION = 'one';
const say = (text) => fs.writeSync(1, `${text}\n`);
const sockets = new Set();
const busy = new Set();
let timeouts = 0;

function holdUntil(name) {
  while (!fs.existsSync(`${dir}/${name}`)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
}

async function opened(name) {
  while (!fs.existsSync(`${dir}/${name}`)) await new Promise((go) => setTimeout(go, 5));
}

const actions = {
  who: (req, res) => res.end(JSON.stringify({ copy, pid: process.pid, version: VERSION, timeouts })),
  count(req, res) {
    const { socket } = req;
    socket.seen = [...(socket.seen ?? []), req.url];
    res.end(JSON.stringify([socket.number, socket.seen.length]));
  },
  meter({ socket }, res) {
    res.on('finish', () => (socket.metered = [socket.bytesRead, socket.bytesWritten]));
    res.end();
  },
  metered: (req, res) => res.end(JSON.stringify(req.socket.metered ?? null)),
  reset(req, res, name) {
    res.removeHeader('Transfer-Encoding');
    res.write('half', () => opened(name).then(() => req.socket.resetAndDestroy()));
  },
  dies(req, res, name) {
    res.removeHeader('Transfer-Encoding');
    res.write('half', () => opened(name).then(() => process.kill(process.pid, 'SIGKILL')));
  },
  destroy: (req) => req.socket.destroy(),
  exit: (req, res) => (res.end('whole'), process.exit()),
  stream(req, res) {
    req.socket.on('end', () => say(`ended ${copy}`));
    res.on('close', () => say(`gone ${copy}`)).write('open');
  },
  silent() {},
  patient(req, res) {
    res.setTimeout(0);
    setTimeout(() => res.end('late'), 600);
  },
  hold(req, res, name) {
    say(`holding ${name}`);
    holdUntil(name);
    res.end(String(copy));
  },
  close: (req, res) => server.close() && res.end(),
  stop(req, res, name) {
    actions.hold(req, res, name);
    process.emit('SIGTERM');
  },
  async later(req, res, name) {
    say(`awaiting ${name}`);
    await opened(name);
    res.end('later');
  },
  note: (req, res, name) => (say(`ran ${name}`), res.end()),
  flood(req, res) {
    let sent = 0;
    const pump = () => {
      do fs.writeFileSync(`${dir}/sent`, String((sent += 65_536)));
      while (res.write(Buffer.alloc(65_536)));
    };
    res.on('drain', pump);
    pump();
  },
  deaf: (req) => req.pause(),
  echo(req, res) {
    req.pipe(res).on('close', () => say(`echo gone ${copy}`));
  },
  refuse(req, res) {
    req.socket.on('close', () => say(`refused gone ${copy}`));
    req.once('data', () => (req.pause(), res.writeHead(413).end()));
  },
  async slowly(req, res) {
    let size = 0;
    req.on('data', ({ length }) => (size += length)).once('data', () => (req.pause(), res.end()));
    req.on('end', () => say(`slowly ${size}`));
    await opened('slowly');
    req.resume();
  },
  again(req, res) {
    res.end(String(copy));
    server.close();
    server.listen(0, '127.0.0.1', () => say(`again ${copy} ${server.address().port}`));
  },
  early(req, res) {
    let size = 0;
    req.on('data', ({ length }) => (size += length)).on('end', () => say(`read ${size}`));
    res.end('early');
  },
};

const server = http.createServer((req, res) => {
  const [, , action, name] = req.url.split('/');
  busy.add(req.socket);
  res.on('finish', () => busy.delete(req.socket));
  actions[action](req, res, name);
});
Object.assign(server, JSON.parse(settings));
server.on('timeout', (socket) => (timeouts++, socket.destroy()));
let numbered = 0;
server.on('connection', (socket) => {
  socket.number = ++numbered;
  sockets.add(socket.on('close', () => sockets.delete(socket)));
});

process.on('SIGTERM', () => {
  server.close(() => process.exit(0));
  for (const socket of sockets) {
    if (shutdown === 'destroy') socket.destroy();
    else if (!busy.has(socket)) socket.end();
  }
  say(`stopping ${copy}`);
});

if (copy > 0 && process.env.START_GATE) holdUntil(process.env.START_GATE);
server.listen(0, '127.0.0.1', () => {
  if (process.env.FAKE_TIMERS) require('node:test').mock.timers.enable();
  if (drop) process[drop]('nobody');
  say(copy === 0 ? `listening ${server.address().port}` : `up ${copy}`);
});
