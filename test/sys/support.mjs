import { once } from 'node:events';
import net from 'node:net';
import { Worker } from 'node:worker_threads';
import * as sys from 'pentaloop/sys';
import '../support/plain-children.mjs';
import { until } from '../support/until.mjs';

/** Repeats a call until it stops saying WOULD_BLOCK. */
export async function eventually(call) {
  let result;
  await until(() => (result = call()) !== sys.WOULD_BLOCK, String(call));
  return result;
}

/** A connection with `fd` at one end and the node:net `client` at the other, until the test ends. */
export async function connected(t, options = {}) {
  const listener = sys.listen(options);
  const client = net.connect({ ...(options.path ? options : sys.localAddress(listener)), allowHalfOpen: true });
  await once(client, 'connect');
  const fd = await eventually(() => sys.accept(listener));
  sys.close(listener);
  t.teardown(() => {
    client.destroy();
    sys.close(fd);
  });
  return { fd, client };
}

/** Runs `body(sys, data, parentPort)` in a worker. It cannot use variables around it. */
export function inWorker(t, body, data) {
  const source = `
    const { workerData: { entry, data }, parentPort } = require('node:worker_threads');
    (${body})(require(entry), data, parentPort);`;
  const entry = new URL('../../dist/io/sys/index.js', import.meta.url);
  const worker = new Worker(source, { eval: true, workerData: { entry: decodeURIComponent(entry.pathname), data } });
  t.teardown(() => worker.terminate());
  return worker;
}
