// A program for the tests of --supervise. RELEASE comes from the file that requires this one.
const fs = require('node:fs');
const http = require('node:http');

module.exports = (release, { port = 0, ...env } = {}) => {
  const note = (text) => fs.appendFileSync('notes', `${text}\n`);
  const gate = (name, then) => (fs.existsSync(name) ? then() : setTimeout(gate, 5, name, then));
  const deaths = {
    throw: () => {
      throw new Error('in a handler');
    },
    exit: () => process.exit(0),
    kill: () => process.kill(process.pid, 'SIGKILL'),
    abort: () => process.kill(process.pid, 'SIGABRT'),
    spin: () => {
      for (;;);
    },
    never: () => {},
  };
  const handle = (req, res) => {
    const [, action, name] = req.url.split('/');
    const reply = () => res.end(`${release} ${process.pid} ${process.env.PENTALOOP_WORKER_ID}`);
    req.resume().on('end', () => {
      if (name) note(`${action} ${name}`);
      if (deaths[action]) return deaths[action]();
      if (action === 'wait') return gate(name, reply);
      if (action === 'half') return res.write('half');
      if (action === 'events') return res.writeHead(200, { 'Content-Type': 'text/event-stream' }).write('data: 1\n\n');
      if (action === 'grow') globalThis.kept = Buffer.alloc(300 << 20, 1);
      if (action === 'soon') return setTimeout(reply, 2);
      reply();
    });
  };
  const server = env.key ? require('node:https').createServer(env, handle) : http.createServer(handle);
  server.keepAliveTimeout = 60_000;
  server.on('upgrade', (req, socket) => socket.on('error', () => {}).write('HTTP/1.1 101 Switching Protocols\r\n\r\n'));
  if (process.env.PENTALOOP_WORKER_ID === '0') {
    note(`start ${release}`);
    process.on('SIGTERM', () => (note(`end ${release}`), process.exit()));
    server.on('listening', () => console.log(`listening ${server.address().port}`));
  }
  return server.listen(port, '127.0.0.1');
};
