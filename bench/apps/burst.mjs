// A plain reply, and an event stream that says one thing and stays open.
import { once } from 'node:events';
import { HELLO } from './work.mjs';

/** @param {AbortSignal} signal */
async function* events(signal) {
  yield `data: ${HELLO}\n\n`;
  if (!signal.aborted) await once(signal, 'abort');
}

/** @type {import('../../dist/index.js').App} */
export default {
  http: (req) =>
    req.path === '/events' ? { headers: { 'content-type': 'text/event-stream' }, body: events(req.signal) } : HELLO,
};
