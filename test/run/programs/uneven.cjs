// A plain node:http server. The query says how long a request holds the thread, and the reply where it ran.
const { createServer } = require('node:http');

const sleeper = new Int32Array(new SharedArrayBuffer(4));

const server = createServer((req, res) => {
  if (!/^\/(users|report|upload|pinned)\b/.test(req.url)) return res.writeHead(404).end();
  const ms = Number(new URL(req.url, 'http://test').searchParams.get('ms'));
  const hold = () => Atomics.wait(sleeper, 0, 0, ms);
  const reply = () => res.end(process.env.PENTALOOP_WORKER_ID === '0' ? 'loop' : 'pool');
  if (req.method === 'POST') req.resume().on('end', () => (hold(), setImmediate(reply)));
  else setImmediate(() => (hold(), reply()));
});
server.listen(0, '127.0.0.1', () => console.log('listening', server.address().port));
