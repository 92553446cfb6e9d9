// Lets the tests that are written in HTTP/1.1 run over HTTP/2. Each of their connections becomes a session, and each
// request a stream of it. Node's own server and client do the translating, with no socket between them and the test.
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { Duplex } from 'node:stream';
import { Client, overrides, within } from '../support/index.mjs';

const HOP_BY_HOP = ['host', 'connection', 'keep-alive', 'transfer-encoding'];

/** Two ends, each of which takes a write only as the other is read. */
function pair() {
  const resume = [];
  const ends = [0, 1].map(
    (side) =>
      new Duplex({
        read: () => resume.splice(side, 1, undefined)[0]?.(),
        write: (chunk, _, done) => (ends[1 - side].push(chunk) ? done() : (resume[1 - side] = done)),
        final: (done) => done(void ends[1 - side].push(null)),
        destroy: (error, done) => done(void ends[1 - side].push(null)),
      }),
  );
  resume.length = 2;
  return ends;
}

function relay(session, req, res) {
  const fields = Object.entries(req.headersDistinct).filter(([name]) => !HOP_BY_HOP.includes(name));
  const chunked = req.headers['transfer-encoding'] !== undefined;
  const endStream = !chunked && !(req.headers['content-length'] > 0);
  const head = { ':method': req.method, ':path': req.url, ':authority': req.headers.host };
  const stream = session.request({ ...head, ...Object.fromEntries(fields) }, { endStream, waitForTrailers: chunked });
  stream.on('wantTrailers', () => stream.sendTrailers(req.trailers));
  stream.on('continue', () => res.writeContinue());
  stream.on('error', () => res.destroy());
  stream.on('close', () => {
    req.unpipe().resume();
    if (session.closed && !res.writableEnded) res.destroy();
  });
  stream.on('response', (_, flags, [, status, ...raw]) => {
    res.sendDate = false;
    // A GOAWAY has come.
    if (session.closed) res.shouldKeepAlive = false;
    res.writeHead(Number(status), raw).flushHeaders();
    stream.pipe(res, { end: false });
    stream.on('end', () => (stream.rstCode ? res.destroy() : res.end()));
  });
  if (!endStream) req.pipe(stream);
}

/** The two places of a loop: on its worker's thread, and on its own. Enough for what the loop decides by itself. */
export const LOOPS = ['symped', 'amped'];

/** `skips` gives the reason for each test, by name, that is about HTTP/1 itself. */
export function overHttp2(skips = {}, models = overrides.models) {
  Object.assign(overrides, { options: { http2: true }, skips, models });
  Client.connect = async (server) => {
    const session = http2.connect(server.url, { maxSessionMemory: 1000 });
    await within(once(session, 'connect'), 'a connection');
    const [near, far] = pair();
    const replies = [];
    const onRequest = (req, res) => {
      replies.push(new Promise((resolve) => res.on('close', resolve)));
      relay(session, req, res);
    };
    const gateway = http.createServer({ maxHeaderSize: 1 << 20 }, onRequest).on('checkContinue', onRequest);
    gateway.emit('connection', far);
    near.resetAndDestroy = () => near.destroy();
    far.on('close', () => session.destroy());
    session.on('error', () => {});
    // After a GOAWAY, the last replies may still be on their way through the gateway.
    session.on('close', () => (session.closed ? Promise.all(replies).then(() => far.end()) : far.destroy()));
    return new Client(near);
  };
}
