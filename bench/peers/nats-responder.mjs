// A member of a bare queue group. Like a node of programs/remote.mjs, it waits $WAIT_MS for $AT_ONCE jobs at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '@nats-io/transport-node';

const waitMs = Number(process.env.WAIT_MS);
let free = Number(process.env.AT_ONCE);
/** @type {import('@nats-io/transport-node').Msg[]} */
const waiting = [];

/** @returns {Promise<void>} */
async function work() {
  free--;
  for (let message; (message = waiting.shift());) message.respond(await sleep(waitMs, message.string()));
  free++;
}

const nats = await connect({ servers: process.argv[2] });
nats.subscribe('work', {
  queue: 'nodes',
  callback(_, message) {
    if (waitMs === 0) return void message.respond(message.string());
    waiting.push(message);
    if (free > 0) void work();
  },
});
await nats.flush();
console.log('ready');
