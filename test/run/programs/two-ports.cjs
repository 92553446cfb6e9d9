// Two servers with one store of sessions. SIGUSR2 closes the connections of the second.
const { randomUUID } = require('node:crypto');
const { createServer } = require('node:http');

const copy = process.env.PENTALOOP_WORKER_ID;
const sessions = new Set();

function listener(req, res) {
  const sid = req.headers['session-id'];
  if (!sid) {
    const issued = randomUUID();
    sessions.add(issued);
    res.setHeader('Session-Id', issued);
  }
  res.end(JSON.stringify({ copy, known: sessions.has(sid) }));
}

const servers = [createServer(listener), createServer(listener)];
// A client of the test is never idle for long, but its machine may be slow.
for (const server of servers) server.keepAliveTimeout = 0;
process.on('SIGUSR2', () => servers[1].closeAllConnections());
process.once('SIGTERM', () => servers.forEach((server) => server.close()));
servers[1].listen(Number(process.env.OTHER_PORT), '127.0.0.1', () =>
  servers[0].listen(0, '127.0.0.1', () =>
    console.log(copy === '0' ? `listening ${servers[0].address().port}` : `up ${copy}`),
  ),
);
