// /slow makes the call that $CALL names. Every other path answers at once.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createLogger, createPool, run } from '../../dist/io/index.js';
import * as sys from '../../dist/io/sys/index.js';
import { HELLO } from './work.mjs';

const file = join(process.env.DIR, 'file');
const upstream = { host: '127.0.0.1', port: Number(process.env.UPSTREAM_PORT) };
const QUERY = Buffer.from('?');

/** @type {<Call>(call: Call) => Call} */
function withLargeFile(call) {
  writeFileSync(file, Buffer.alloc(8 * 1024 * 1024));
  return call;
}

/** @type {(write: (line: string) => unknown) => () => void} */
const chatty = (write) => () => {
  for (let line = 0; line < 200; line++) write(`level=debug step=${line} message="something has happened"\n`);
};

/**
 * Node has no synchronous socket, so this waits in a poller, as a synchronous driver does.
 * @returns {() => void}
 */
function synchronousClient() {
  const [poller, events, fd] = [new sys.Poller(), new Uint32Array(2), sys.connect(upstream)];
  const reply = Buffer.alloc(1);
  poller.set(fd, sys.Events.READABLE);
  return () => {
    if (sys.write(fd, QUERY) !== 1) throw new Error('the query was not sent');
    while (sys.read(fd, reply) === sys.WOULD_BLOCK) poller.poll(events, 1000);
  };
}

/**
 * Each sets up, and returns the call.
 * @type {Record<string, () => () => unknown>}
 */
const calls = {
  execFileSync: () => () => execFileSync('sleep', ['0.005']),
  run: () => () => run('sleep', ['0.005']),
  readFileSync: () => withLargeFile(() => readFileSync(file)),
  readFile: () => withLargeFile(() => readFile(file)),
  'synchronous socket': synchronousClient,
  createPool() {
    const pool = createPool({ ...upstream, max: 128 });
    return () => pool.use((socket) => socket.write(QUERY).then(() => socket.readExactly(1)));
  },
  appendFileSync: () => chatty((line) => appendFileSync(file, line)),
  createLogger() {
    const logger = createLogger({ file, maxBytes: 64 * 1024 * 1024 });
    return chatty((line) => {
      if (!logger.write(line)) throw new Error('a line was dropped');
    });
  },
};
const call = calls[process.env.CALL]();

/** @type {() => Promise<string>} */
async function slow() {
  await call();
  return HELLO;
}

/** @type {import('../../dist/index.js').App} */
export default { http: (req) => (req.path === '/slow' ? slow() : HELLO) };
