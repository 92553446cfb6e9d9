// Sends numbered 64-byte messages from one worker to another, by `queue` or by `postMessage`, and prints the rate
// at which they arrive. Both ways copy one message at a time, and hold at most about as many unread.
import { isMainThread, MessageChannel, Worker, workerData } from 'node:worker_threads';
import { now, Queue } from '../../dist/io/sys/index.js';

const MESSAGE_BYTES = 64;
const WINDOW = 4096;
const WARM_UP_MS = 300;
const BATCH = 1024;

/** @typedef {{ buffer: SharedArrayBuffer, port: import('node:worker_threads').MessagePort }} Link */

const message = new Uint8Array(MESSAGE_BYTES);

/** @type {Record<string, { send(link: Link): unknown, receive(link: Link, take: (n: number) => void): unknown }>} */
const ways = {
  queue: {
    async send({ buffer }) {
      const queue = Queue.from(buffer);
      for (; ; message[0]++) while (!queue.tryPush(message)) await queue.writable();
    },
    async receive({ buffer }, take) {
      const queue = Queue.from(buffer);
      /** @type {(bytes: Buffer, at: number) => void} */
      const visit = (bytes, at) => take(bytes[at]);
      for (;;) {
        await queue.readable();
        queue.drain(visit);
      }
    },
  },
  // A port has no limit of its own, so the receiver gives credit.
  postMessage: {
    send({ port }) {
      port.on('message', (credit) => {
        for (let i = 0; i < credit; i++, message[0]++) port.postMessage(message);
      });
    },
    receive({ port }, take) {
      let count = 0;
      port.postMessage(WINDOW);
      port.on('message', (bytes) => {
        take(bytes[0]);
        if (++count % BATCH === 0) port.postMessage(BATCH);
      });
    },
  },
};

/** @returns {(first: number) => void} checks each message's number, and ends the run */
function meter() {
  const warmAt = now() + WARM_UP_MS;
  let [count, warmCount, start] = [0, 0, 0];
  return (first) => {
    if (first !== count++ % 256) throw new Error(`message ${count} is out of order`);
    if (count % BATCH !== 0) return;
    const time = now();
    if (start === 0 && time >= warmAt) [start, warmCount] = [time, count];
    if (start === 0 || time - start < Number(process.env.DURATION_MS)) return;
    console.log(JSON.stringify({ rate: ((count - warmCount) * 1000) / (time - start) }));
    process.exit();
  };
}

if (isMainThread) {
  const { buffer } = Queue.create({ sizeBytes: WINDOW * MESSAGE_BYTES });
  const { port1, port2 } = new MessageChannel();
  const [sender, receiver] = [port1, port2].map((port) => {
    const data = { way: process.argv[2], sends: port === port1, buffer, port };
    return new Worker(new URL(import.meta.url), { workerData: data, transferList: [port] });
  });
  receiver.on('exit', () => sender.terminate());
} else if (workerData.sends) {
  ways[workerData.way].send(workerData);
} else {
  ways[workerData.way].receive(workerData, meter());
}
