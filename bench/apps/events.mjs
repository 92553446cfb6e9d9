// An event stream that never ends, with a short event twice a second.
import { setTimeout as sleep } from 'node:timers/promises';

export const headers = { 'Content-Type': 'text/event-stream' };

export async function* events() {
  for (let id = 0; ; id++) {
    yield `data: ${JSON.stringify({ id, kind: 'price', sku: `SKU-${(id * 7919) % 10_007}`, at: Date.now() })}\n\n`;
    await sleep(500);
  }
}

export default { routes: { 'GET /events': () => ({ headers, body: events() }) } };
