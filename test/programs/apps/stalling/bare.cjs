// No router. A job that no request has started stalls, and then answers the requests that wait for news.
const block = require('./work.cjs');

const waiting = [];
setInterval(() => {
  for (const res of waiting.splice(0)) res.end(block());
}, 20).unref();

async function answer(req, res) {
  await block.sleep(1);
  if (req.url === '/news') waiting.push(res);
  else if (req.url === '/fast') res.end('fast');
  else if (req.url === '/slow') {
    await block.blockLater();
    await block.sleep(20);
    res.end('slow');
  }
}

module.exports = block.listen(require('node:http').createServer(answer));
