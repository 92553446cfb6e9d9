// pentaloop serve examples/events.ts
// Open http://localhost:3000, or: curl -N localhost:3000/events
import { setTimeout as sleep } from 'node:timers/promises';
import { defineApp } from 'pentaloop';

const page = `<!doctype html>
<title>Server-sent events</title>
<p>The server's time: <output></output></p>
<script>
  new EventSource('/events').onmessage = (event) => (document.querySelector('output').value = event.data);
</script>
`;

/** The signal aborts when the client leaves, and when the server shuts down. */
async function* ticks(firstId: number, signal: AbortSignal): AsyncGenerator<string> {
  for (let id = firstId; !signal.aborted; id++) {
    yield `id: ${id}\ndata: ${new Date().toISOString()}\n\n`;
    await sleep(1000, undefined, { signal }).catch(() => {});
  }
}

export default defineApp({
  routes: {
    'GET /': { headers: { 'content-type': 'text/html; charset=utf-8' }, body: page },
    'GET /events': (req) => {
      // A browser that reconnects says which event it saw last.
      const lastId = Number(req.header('last-event-id'));
      return {
        headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-store' },
        body: ticks(Number.isSafeInteger(lastId) ? lastId + 1 : 1, req.signal),
      };
    },
  },
});
