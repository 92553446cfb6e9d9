// Of each batch, 20 jobs are cheap, two compute, and the next holds the thread until the test has seen enough.
import { AsyncLocalStorage } from 'node:async_hooks';
import { attach, block, note } from '../../support/probe.mjs';

let count = 0;
let round = '';

function work() {
  count++;
  if (round === '' || count <= 20) return 'done';
  if (count === 23) block(`seen-${round}`);
  else if (count < 23) for (const end = performance.now() + 20; performance.now() < end;);
  return 'done';
}

/** Keeps the thread while the batch arrives. */
function hold(name) {
  note(`held-${name}`);
  block(`sent-${name}`);
  [count, round] = [0, name];
  return 'done';
}

const waiting = [];
/** As when one read from a database answers many queries. */
function together(callback) {
  if (waiting.push(callback) === 35) setImmediate(() => waiting.splice(0).forEach((each) => each()));
}

const storage = new AsyncLocalStorage();
const found = () => storage.getStore() ?? 'nothing';

const routes = {
  'GET /hold/:name': (req) => hold(req.params.name),
  'GET /sync': work,
  'GET /async': async () => work(),
  'GET /awaited': (req) => req.text().then(work),
  'GET /run': () => storage.run(found(), async () => storage.run('left', async (seen) => seen, found())),
  'GET /enter': async () => {
    const seen = found();
    storage.enterWith('left');
    return seen;
  },
};

const apps = {
  routes: { routes },
  http: { routes, listener: (req, res) => together(() => res.end(work())) },
  tcp: { tcp: { framing: 'line', message: (line) => (String(line) === 'hold' ? hold('tcp') : work()) } },
};

export const make = (name) => ({ init: attach, ...apps[name] });
