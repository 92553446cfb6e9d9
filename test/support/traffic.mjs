import { Client, outcome } from './client.mjs';
import { range } from './bytes.mjs';
import { until } from './until.mjs';

/**
 * Keeps `clients` connections busy until `stop()`, or the end of the test `t`. `targetOf(id)` gives each request.
 * `results` gets `{ id, status, text }` for every one, where `status` may be 'closed' or an error's code or message.
 */
export function traffic(t, server, targetOf, { clients = 3, keepAlive = true, prefix = 'r', body } = {}) {
  const results = [];
  const headers = keepAlive ? {} : { Connection: 'close' };
  let [count, running] = [0, true];

  async function run() {
    let client;
    while (running) {
      const result = { id: `${prefix}${count++}` };
      let reusable = false;
      try {
        client ??= await Client.connect(server);
        const pending = client.request(targetOf(result.id), { headers, body });
        result.status = await outcome(pending);
        const reply = result.status === 'closed' ? undefined : await pending;
        result.text = reply?.text;
        reusable = reply !== undefined && reply.headers.connection !== 'close';
      } catch (error) {
        result.status = error.code ?? error.message;
      }
      results.push(result);
      if (!reusable) client = void client?.destroy();
    }
    client?.destroy();
  }

  const done = Promise.all(range(clients).map(run));
  const stop = () => {
    running = false;
    return done.then(() => results);
  };
  t.teardown(stop);
  return {
    results,
    stop,
    /** Waits until that many more requests have ended. */
    advance(requests) {
      const goal = results.length + requests;
      return until(() => results.length >= goal, `${requests} more requests`);
    },
  };
}
