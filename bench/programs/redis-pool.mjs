// Round trips to Redis through a pool, from many callers at once. The argument picks the client.
import { once } from 'node:events';
import { connect } from 'node:net';
import { createPool } from '../../dist/io/index.js';

const address = { host: '127.0.0.1', port: Number(process.env.REDIS_PORT) };
const CONNECTIONS = 32;
const PING = '*1\r\n$4\r\nPING\r\n';

/** @returns {() => Promise<Buffer>} */
function pentaloop() {
  const pool = createPool({ ...address, max: CONNECTIONS });
  /** @type {(socket: import('../../dist/io/index.js').Socket) => Promise<Buffer>} */
  const ping = async (socket) => {
    await socket.write(PING);
    return socket.readUntil('\r\n');
  };
  return () => pool.use(ping);
}

/**
 * The least that a pool on node:net can do: no cap, no timeouts, no check of a connection's health.
 * @returns {() => Promise<Buffer>}
 */
function nodeNet() {
  const idle = [];
  const open = async () => {
    const entry = { socket: connect({ ...address, noDelay: true }), unread: undefined, resolve: undefined };
    entry.socket.on('data', (chunk) => {
      const bytes = entry.unread ? Buffer.concat([entry.unread, chunk]) : chunk;
      const end = bytes.indexOf('\r\n');
      entry.unread = end < 0 ? bytes : undefined;
      if (end >= 0) entry.resolve(bytes.subarray(0, end));
    });
    await once(entry.socket, 'connect');
    return entry;
  };
  return async () => {
    const entry = idle.pop() ?? (await open());
    const reply = await new Promise((resolve) => {
      entry.resolve = resolve;
      entry.socket.write(PING);
    });
    idle.push(entry);
    return reply;
  };
}

const roundTrip = { pentaloop, 'node:net': nodeNet }[process.argv[2]]();

/**
 * @param {number} durationMs
 * @returns {Promise<{ rate: number, userUs: number, systemUs: number }>}
 */
async function measure(durationMs) {
  let count = 0;
  let running = true;
  const [started, before] = [performance.now(), process.cpuUsage()];
  setTimeout(() => (running = false), durationMs);
  const caller = async () => {
    for (; running; count++) if ((await roundTrip()).length !== '+PONG'.length) throw new Error('wrong reply');
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, caller));
  const { user, system } = process.cpuUsage(before);
  return { rate: (count * 1000) / (performance.now() - started), userUs: user / count, systemUs: system / count };
}

await measure(1000);
console.log(JSON.stringify(await measure(Number(process.env.DURATION_MS))));
process.exit();
