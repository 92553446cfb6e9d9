// node:http in front of a piscina pool. The argument says what goes to the pool:
//   all     every request
//   split   only the slow paths, picked out by hand
//   stages  every request, through three pools in turn
import { Piscina } from 'piscina';
import { HELLO } from '../apps/work.mjs';
import { listen, respond } from './respond.mjs';

/** @type {(threads: number, name: string) => Piscina} */
function pool(threads, name) {
  const filename = new URL('piscina-tasks.mjs', import.meta.url).href;
  return new Piscina({ filename, name, minThreads: threads, maxThreads: threads, recordTiming: false });
}

/** @type {Record<string, () => import('node:http').RequestListener>} */
const listeners = {
  all() {
    const workers = pool(2, 'answer');
    return async (req, res) => respond(res, await workers.run(req.url));
  },
  split() {
    const workers = pool(2, 'answer');
    return (req, res) => (req.url === '/' ? respond(res, HELLO) : workers.run(req.url).then((x) => respond(res, x)));
  },
  stages() {
    const [first, second, third] = [pool(1, 'pass'), pool(1, 'pass'), pool(1, 'pass')];
    return async (_req, res) => respond(res, await third.run(await second.run(await first.run(HELLO))));
  },
};

listen(listeners[process.argv[2]]());
