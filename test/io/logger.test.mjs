import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { createLogger } from 'pentaloop/io';
import t from 'tap';
import { KiB, MiB, range } from '../support/bytes.mjs';
import { scratch } from '../support/scratch.mjs';
import { sleep, until } from '../support/until.mjs';
import { collector, host, peer, script, socketPath } from './peers.mjs';

const NEVER_MS = 3_600_000;
const lines = (count) => range(count).map((i) => `line ${i} é\n`);

function open(t, options) {
  const logger = createLogger(options);
  t.teardown(() => logger.close({ timeoutMs: 1 }));
  return logger;
}

t.test('records arrive whole and in order', async (t) => {
  for (const where of [undefined, { path: socketPath(t) }]) {
    const sink = await collector(t, where);
    const logger = open(t, sink.address);
    const records = lines(20_000);
    records.forEach((record, i) => logger.write(i % 2 ? record : Buffer.from(record)));
    await logger.close({ timeoutMs: 15_000 });
    await until(() => sink.sockets[0]?.readableEnded);
    t.ok(sink.text === records.join(''));
    t.same([logger.dropped, logger.write('late'), logger.dropped], [0, false, 1]);
  }
});

t.test('a batch leaves by size, by time or by flush()', async (t) => {
  const sink = await collector(t);
  const logger = open(t, { ...sink.address, flushBytes: 6, flushMs: NEVER_MS });
  logger.write('abc');
  await sleep(50);
  t.equal(sink.text, '');
  logger.write('def');
  await until(() => sink.text === 'abcdef');
  logger.write('g');
  await logger.flush();
  await until(() => sink.text === 'abcdefg');
  open(t, { ...sink.address, flushMs: 5 }).write('h');
  await until(() => sink.text === 'abcdefgh');
});

t.test('UDP packs whole records into datagrams', async (t) => {
  const sink = dgram.createSocket('udp4');
  t.teardown(() => sink.close());
  const datagrams = [];
  await once(sink.on('message', (bytes) => datagrams.push(bytes)).bind(0, host), 'listening');
  const logger = open(t, { host, port: sink.address().port, protocol: 'udp', flushMs: NEVER_MS });
  const records = lines(400);
  logger.write('x'.repeat(70_000));
  records.forEach((record) => logger.write(record));
  await logger.flush();
  await until(() => datagrams.join('') === records.join(''));
  t.ok(datagrams.length < 10 && datagrams.every((bytes) => bytes.length <= 1400 && bytes.at(-1) === 10));
  t.equal(logger.dropped, 1, 'the record that no datagram can hold');
});

t.test('it keeps records until the collector is there, and reconnects', async (t) => {
  const address = { path: socketPath(t) };
  const logger = open(t, address);
  logger.write('early\n');
  const failure = () => logger.flush({ timeoutMs: 20 }).catch((error) => error.cause && error);
  t.match(await until(failure), { code: 'ETIMEDOUT', cause: { code: 'ENOENT' } });
  const sink = await collector(t, address);
  await until(() => sink.text === 'early\n');
  sink.sockets[0].destroy();
  logger.write('again\n');
  await until(() => sink.text === 'early\nagain\n');
  t.same([sink.sockets.length, logger.dropped], [2, 0]);
});

t.test('past maxBytes it drops and counts, and close() gives up', async (t) => {
  const logger = open(t, { path: socketPath(t), maxBytes: 100 });
  t.equal(range(25).filter(() => logger.write('0123456789')).length, 10);
  t.equal(logger.dropped, 15);
  await logger.close();
  t.equal(logger.dropped, 25);
});

t.test('a collector that stops reading holds nobody up', async (t) => {
  const { address, sockets } = await peer(t, undefined, { path: socketPath(t) });
  const logger = open(t, { ...address, maxBytes: MiB });
  const record = `${'x'.repeat(KiB - 1)}\n`;
  const accepted = range(8000).filter(() => logger.write(record)).length;
  t.ok(accepted < 8000);
  t.equal(logger.dropped, 8000 - accepted);
  await t.rejects(logger.flush({ timeoutMs: 20 }), { code: 'ETIMEDOUT' });
  let receivedBytes = 0;
  (await until(() => sockets[0])).on('data', (bytes) => (receivedBytes += bytes.length));
  await logger.flush();
  await t.resolves(until(() => receivedBytes === accepted * KiB));
});

t.test('a file is appended to, and reopened after rotation', async (t) => {
  const file = path.join(scratch(t, { log: 'old\n' }), 'log');
  const logger = open(t, { file });
  logger.write('one\n');
  await logger.flush();
  fs.renameSync(file, `${file}.1`);
  logger.write('two\n');
  await logger.flush();
  t.same([fs.readFileSync(`${file}.1`, 'utf8'), fs.readFileSync(file, 'utf8')], ['old\none\n', 'two\n']);
  t.throws(() => createLogger({ file: `${file}.gone/log` }), { code: 'ENOENT' });
});

t.test('what is buffered is delivered however a script ends', async (t) => {
  const write = `createLogger({ flushMs: ${NEVER_MS} }).write('last words')`;
  const endings = {
    'by itself': `io.${write};`,
    'by exit()': `io.${write}; process.exit();`,
    'by an exception': `io.${write}; throw new Error('thrown');`,
    'with a worker that ends first': `
      import { Worker } from 'node:worker_threads';
      new Worker("require('pentaloop/io').${write}", { eval: true });`,
  };
  const check = async ([how, source]) => t.equal((await script(t, source).exit()).stdout, 'last words', how);
  await Promise.all(Object.entries(endings).map(check));
});

t.test('the last records wait for a collector that is coming back', async (t) => {
  for (const ending of ['', 'await logger.close();']) {
    const address = { path: socketPath(t) };
    const source = `const logger = io.createLogger(${JSON.stringify(address)});
      logger.write('last words');
      setImmediate(() => console.error('ending'));
      ${ending}`;
    const writer = script(t, source);
    await writer.logged(/ending/);
    await sleep(100);
    const sink = await collector(t, address);
    t.equal((await writer.exit()).stderr, 'ending\n');
    t.ok(await until(() => sink.text === 'last words'));
  }
});

t.test('what is given up is reported', async (t) => {
  const source = `io.createLogger({ path: '${socketPath(t)}' }).write('lost'); process.exit();`;
  t.match((await script(t, source).exit()).stderr, 'could not deliver 1 of its records');
});

t.test('bad options are named', async (t) => {
  const where = socketPath(t);
  const cases = [
    [{ host }, /port/],
    [{ path: where, protocol: 'udp' }, /protocol/],
    [{ path: where, file: where }, /file/],
    [{ path: where, maxBytes: 0 }, /maxBytes/],
    [{ path: where, flush: 1 }, /no option "flush"/],
  ];
  for (const [options, message] of cases)
    t.throws(() => createLogger(options), { code: 'ERR_INVALID_OPTION', message });
  t.throws(() => open(t, { path: where }).write({}), { code: 'ERR_INVALID_OPTION' });
});
