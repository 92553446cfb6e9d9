// The soak run's clients. A visit is one connection's life.
import {
  concat,
  digest,
  encodeRequest,
  KiB,
  noise,
  range,
  sleep,
  withClient,
  writeCut,
} from '../../test/support/index.mjs';

/** @import { Client } from '../../test/support/index.mjs' */

/**
 * @typedef {(below: number) => number} Random
 * @typedef {{ id: string, bytes: Buffer, expected: string }} Exchange A request, and the digest of its reply.
 * @typedef {{ id: string, fate: string }} Result `fate` is 'served', 'abandoned', or what went wrong.
 */

/**
 * @param {string} id
 * @param {Random} random
 * @returns {Exchange}
 */
function exchangeOf(id, random) {
  const sizeBytes = random(random(20) === 0 ? 2048 * KiB : 4 * KiB);
  const body = noise(sizeBytes, id);
  const route = ['whole', 'stream', 'digest', 'forward', 'call'][random(5)];
  const bytes = encodeRequest(
    `/${route}/${id}?bytes=${sizeBytes}`,
    ['whole', 'stream'].includes(route) ? {} : { body },
  );
  return { id, bytes, expected: digest(route === 'digest' ? digest(body) : body) };
}

/**
 * Each sends its requests in its own way, and calls `receive` for the reply to each.
 * @type {((client: Client, exchanges: Exchange[], receive: () => Promise<boolean>, random: Random) => Promise<unknown>)[]}
 */
const manners = [
  async function plain(client, exchanges, receive) {
    for (const { bytes } of exchanges) {
      client.write(bytes);
      if (!(await receive())) return;
    }
  },
  async function pipelined(client, exchanges, receive) {
    client.write(concat(exchanges.map(({ bytes }) => bytes)));
    for (let left = exchanges.length; left > 0 && (await receive()); left--);
  },
  async function slow(client, [{ bytes }], receive, random) {
    client.socket.pause();
    await Promise.race([
      writeCut(
        client,
        bytes,
        range(10).map(() => random(bytes.length)),
      ),
      sleep(200),
    ]);
    await sleep(random(100));
    client.socket.resume();
    await receive();
  },
  async function vanishing(client, [{ bytes }], receive, random) {
    client.write(random(2) ? bytes : bytes.subarray(0, random(bytes.length)));
    await sleep(random(3));
    client[random(2) ? 'reset' : 'destroy']();
  },
];

/**
 * @param {{ url: string }} server
 * @param {string} name starts the id of each of its requests
 * @param {Random} random
 * @returns {Promise<Result[]>} one for each request, where those that were not waited for are 'abandoned'
 */
export async function visit(server, name, random) {
  const exchanges = range(1 + random(6)).map((n) => exchangeOf(`${name}-${n}`, random));
  /** @type {string[]} */
  const fates = [];
  await withClient(server, (client) => {
    /** @returns {Promise<boolean>} whether the connection can take more */
    async function receive() {
      const { status, headers, body } = await client.reply();
      const intact = digest(body) === exchanges[fates.length].expected;
      fates.push(status !== 200 ? `status ${status}` : intact ? 'served' : 'a wrong checksum');
      return headers.connection !== 'close';
    }
    return manners[random(manners.length)](client, exchanges, receive, random);
  }).catch((error) => fates.push(error.code === 'CLOSED_EARLY' ? 'closed' : error.message));
  return exchanges.map(({ id }, index) => ({ id, fate: fates[index] ?? 'abandoned' }));
}
