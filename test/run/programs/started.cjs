// A program for the tests of the ways to start one. It answers with what it has been started with.
const http = require('node:http');

const server = http.createServer((req, res) => {
  if (req.url === '/spin') for (;;);
  if (req.url === '/exit') return res.end(() => process.exit(7));
  const { PENTALOOP_WORKER_ID: copy, GREETING: greeting } = process.env;
  const debugUrl = require('node:inspector').url();
  const worker = require('node:cluster').worker?.id;
  res.end(JSON.stringify({ copy, greeting, debugUrl, worker, pid: process.pid, preloaded: globalThis.preloaded }));
});
server.listen(Number(process.env.PORT ?? 0), '127.0.0.1', () => console.log(`listening ${server.address().port}`));
module.exports = server;
