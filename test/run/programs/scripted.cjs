// Does to `req` and `res` what each request's Script header says, and notes all that it sees on the way.
const http = require('node:http');
const { shortcuts } = require('../../../dist/node-http/shortcut-counts.js');

const logs = [];
/** The requests for logs have a layout too, and prove nothing. */
const layouts = { seen: 0, scripted: 0 };
const EVENTS = { req: ['end', 'close', 'data', 'aborted'], res: ['finish', 'close', 'prefinish', 'drain'] };
const BODIES = {
  empty: '',
  text: 'héllo',
  bytes: Buffer.from('bytes'),
  view: new Uint8Array(3),
  large: 'x'.repeat(20_000),
};

function play(steps, req, res, note) {
  const { socket } = req;
  const both = { req, res, socket };
  const done = (name) => (error) => note(`${name} called back ${error?.code}`);
  const actions = {
    header: (name, value) => JSON.stringify(res.setHeader(name, value).getHeaders()),
    remove: (name) => res.removeHeader(name),
    head: (status) => res.writeHead(status, { 'X-Given': 'a' }).statusCode,
    flush: () => res.flushHeaders(),
    write: (body, encoding) => res.write(BODIES[body], encoding, done('write')),
    end: (body, encoding) => res.end(BODIES[body], encoding, done('end')).writableEnded,
    cork: () => res.cork(),
    uncork: () => res.uncork(),
    // Not with the stream's state: an unread request ends a few ticks later than under Node, as the manual says.
    resume: () => void req.resume(),
    pause: () => void req.pause(),
    headers: () => JSON.stringify([req.headers, req.rawHeaders, req.headersDistinct.host]),
    scribble() {
      req.headers.added = req.rawHeaders[0] = 'x';
      delete req.headers.cookie;
    },
    listen: (of, index) => void both[of].on(EVENTS[of][index], () => note(`${of} ${EVENTS[of][index]}`)),
    look: () => [res.writableLength, res.writableFinished, res.headersSent, socket.writableCorked].join(),
    count: () => socket.bytesWritten - before,
    patch(of, name) {
      const original = both[of][name];
      both[of][name] = function (...args) {
        // A socket outlasts its request.
        delete both[of][name];
        note(`${of}.${name}`);
        return original.apply(this, args);
      };
    },
  };
  const before = socket.bytesWritten;
  const waits = {
    tick: process.nextTick,
    turn: setImmediate,
    finish: (next) => (res.writableEnded && !res.closed ? res.once('close', next) : next()),
  };
  function from(at) {
    for (; at < steps.length; at++) {
      const [name, ...args] = steps[at];
      if (waits[name]) return waits[name](from.bind(null, at + 1));
      try {
        note(`${name} ${actions[name](...args)}`);
      } catch (error) {
        note(`${name} threw ${error.code}`);
      }
    }
    res.end();
    setTimeout(() => note(`at last ${[req.readableEnded, req.destroyed, req.closed, req.aborted, res.closed]}`), 1);
  }
  res.sendDate = false;
  res.on('error', (error) => note(`res error ${error.code}`));
  from(0);
}

const server = http.createServer((req, res) => {
  if (req.headers.script) layouts.scripted += shortcuts.layouts - layouts.seen;
  layouts.seen = shortcuts.layouts;
  if (req.url === '/counts') return res.end(JSON.stringify({ ...shortcuts, layouts: layouts.scripted }));
  const log = (logs[Number(req.url.slice(1))] ??= []);
  if (!req.headers.script) return res.end(JSON.stringify(log));
  play(JSON.parse(req.headers.script), req, res, (entry) => log.push(entry));
});
server.keepAliveTimeout = 0;
server.listen(0, '127.0.0.1', () => console.log(`listening ${server.address().port}`));
