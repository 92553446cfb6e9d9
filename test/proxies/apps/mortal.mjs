import fs from 'node:fs';

let ledger;

export default {
  init: ({ data }) => (ledger = data.ledger),
  routes: { 'GET /health': { body: 'ok' } },
  async http(req) {
    if (req.path !== '/order') return String(process.pid);
    await req.text();
    const isFirst = fs.readFileSync(ledger, 'utf8') === '';
    fs.appendFileSync(ledger, `${req.method}\n`);
    // The order has taken effect, and nobody has been told.
    if (isFirst) process.kill(process.pid, 'SIGKILL');
    return 'ordered';
  },
};
