// Messages that are malformed, or of another version.
import { connect } from '@nats-io/transport-node';
import fc from 'fast-check';
import t from 'tap';
import { range, request, until } from '../support/index.mjs';
import { skip, startBroker, startSystem } from './support.mjs';

const VERSION_AT = 2;
const ID_AT = 4;
const seed = Number(process.env.PENTALOOP_SEED ?? 1);

const withVersion = (version, bytes) => Buffer.from(bytes).fill(version, VERSION_AT, VERSION_AT + 1);

/** Copies of `bytes` that are cut short, or have a few bytes changed. They are about no job that is under way. */
function damaged(bytes, numRuns) {
  const place = fc.nat(bytes.length - 1);
  const changes = fc.array(fc.tuple(place, fc.oneof(fc.nat(15), fc.nat(255))), { minLength: 1, maxLength: 3 });
  return fc.sample(fc.tuple(changes, fc.option(place, { freq: 2 })), { seed, numRuns }).map(([edits, length], n) => {
    const copy = Buffer.from(bytes);
    for (const [at, value] of edits) copy[at] = value;
    copy.writeUInt32LE(1_000_000 + n, ID_AT);
    return copy.subarray(0, n % 4 === 0 ? (length ?? undefined) : undefined);
  });
}

t.test('messages', { skip }, async (t) => {
  const { url } = await startBroker(t);
  const { server, addNode } = await startSystem(t, url);
  const nats = await connect({ servers: url });
  t.teardown(() => nats.close());
  let offer;

  t.test('a node of another version', async (t) => {
    const standIn = nats.subscribe('pentaloop.stage.work', {
      queue: 'nodes',
      callback: (_, message) => (offer = message).respond(withVersion(200, message.data)),
    });
    await nats.flush();
    const { json } = await request(server, '/catch/trace');
    t.match(json, { code: 'ERR_BROKER_VERSION', message: /version 200.*version \d/ });
    await standIn.drain();
  });

  t.test('a node', async (t) => {
    const node = await addNode('node', { admin: { port: 0 } });
    const answer = await nats.request('pentaloop.stage.work', withVersion(200, offer.data), { timeout: 30_000 });
    t.equal(answer.data[VERSION_AT], offer.data[VERSION_AT], 'tells its version to a front of another');
    t.ok(await node.logged(/version 200/));

    const answers = [];
    nats.subscribe(offer.reply.replace(/\d+$/, '*'), { callback: (_, message) => answers.push(message) });
    await nats.flush();
    await request(server, '/call/name');
    await until(() => answers.length > 0);
    const [result] = answers;
    const junk = ['', 'PL', '{"json":true}', ...range(5).map((n) => 'x'.repeat(n * 20))];
    for (const bytes of [...junk, ...damaged(offer.data, 1000)]) nats.publish('pentaloop.stage.work', bytes);
    for (const bytes of [...junk, ...damaged(offer.data, 500), ...damaged(result.data, 500)]) {
      nats.publish(result.subject, bytes);
    }
    await nats.flush();
    t.equal((await request(server, '/call/name')).text, 'node', 'serves on after malformed messages');
    t.equal((await (await fetch(`${node.adminUrl}/stats`)).json()).restarts, 0);
    t.equal(server.stats().restarts, 0, 'and so does the front');
    t.ok(node.stderr.match(/malformed/g).length < 10, 'the log is not flooded');
  });
});
