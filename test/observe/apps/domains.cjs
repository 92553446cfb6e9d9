// Stalls inside a domain. The reply says how often the domain was entered meanwhile.
const domain = require('node:domain');

const notes = [];

function stall(within) {
  let entered = 0;
  within.enter = () => (entered++, domain.Domain.prototype.enter.call(within));
  for (const end = Date.now() + 100; Date.now() < end;) notes[0] = end;
  delete within.enter;
  return process.domain === within ? String(entered) : 'another domain';
}

const server = require('node:http').createServer((req, res) => {
  const within = domain.create().on('error', (error) => res.end(error.message));
  const work = () => res.end(stall(within));
  within.run(() => (req.url === '/later' ? setImmediate(work) : work()));
});
server.listen(0, '127.0.0.1', () => console.log(`listening ${server.address().port}`));
