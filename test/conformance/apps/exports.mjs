// Streams of 20 rows that wait after the fifth, and return once their signal has aborted.
import { setTimeout as sleep } from 'node:timers/promises';
import { forward } from 'pentaloop';
import { attach, isOpen, note } from '../../support/probe.mjs';

export const type = (url) => (url.includes('events') ? 'text/event-stream' : 'text/csv');

export async function* rows(signal) {
  try {
    for (let row = 1; row <= 20; row++) {
      while (row > 5 && !isOpen('rest') && !signal.aborted) await sleep(5);
      if (signal.aborted) return;
      yield Buffer.from(`row ${row}\n`);
    }
  } finally {
    note('ended', { aborted: signal.aborted });
  }
}

const stream = (req) => ({ headers: { 'Content-Type': type(req.url) }, body: rows(req.signal) });

export const common = {
  init: attach,
  routes: { '/stream': stream, '/stage': () => forward('rows') },
  stages: { rows: { handle: (_, req) => stream(req) } },
};

export default {
  ...common,
  fetch: ({ url, signal }) =>
    new Response(ReadableStream.from(rows(signal)), { headers: { 'Content-Type': type(url) } }),
};
