// The routes of apps/mixes.mjs on node:http. With the argument `split`, the heavy ones go to a piscina thread.
import { isMainThread } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { cheap, heavy } from '../apps/mixes.mjs';
import { listen, respond } from './respond.mjs';

/** @type {(path: string) => string} */
export default function compute(path) {
  return heavy[path]();
}

if (isMainThread) {
  const options = { filename: import.meta.url, minThreads: 1, maxThreads: 1, recordTiming: false };
  const pool = process.argv[2] === 'split' ? new Piscina(options) : undefined;
  // So that its thread is ready when the first client comes, as pentaloop's workers are.
  await pool?.run('/heavy');
  listen(({ url }, res) => {
    const reply = cheap[url]?.() ?? pool?.run(url) ?? compute(url);
    if (typeof reply === 'string') respond(res, reply);
    else void reply.then((body) => respond(res, body));
  });
}
