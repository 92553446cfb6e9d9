// A server with a limit for the whole request, and none for its head.
const { createServer } = require('node:http');

const server = createServer({ headersTimeout: 0, requestTimeout: 200 }, (_req, res) => res.end());
server.listen(0, '127.0.0.1', () => {
  if (process.env.PENTALOOP_WORKER_ID === '0') console.log(`listening ${server.address().port}`);
});
