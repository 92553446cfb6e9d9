// The slow part of these programs, and how they start.
const { existsSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');

const pause = new Int32Array(new SharedArrayBuffer(4));

/** Holds the thread for 400 ms, and for as long as the file $HOLD exists. */
function block() {
  require('node:fs').writeSync(1, 'blocks\n');
  const end = performance.now() + 400;
  while (performance.now() < end || existsSync(process.env.HOLD ?? '')) Atomics.wait(pause, 0, 0, 100);
  return 'slow';
}

/** Like a service, it knows nothing of the request. */
async function blockLater() {
  await sleep(5);
  return block();
}

/** Under `serve`, which sets no $PORT, the program only exports its server. */
function listen(server) {
  if (process.env.PORT) server.listen(process.env.PORT, '127.0.0.1');
  return server;
}

module.exports = Object.assign(block, { blockLater, listen, sleep });
