// Messages that are malformed, or of another version.
import { connect } from '@nats-io/transport-node';
import fc from 'fast-check';
import t from 'tap';
import { Says } from '../../dist/worker/remote/message.js';
import { range, request, until } from '../support/index.mjs';
import { skip, startBroker, startSystem, watch } from './support.mjs';

const VERSION_AT = 2;
const KIND_AT = 3;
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
  let rollCall;

  t.test('a node of another version', async (t) => {
    const standIn = nats.subscribe('pentaloop.stage.work', {
      callback: (_, message) => (rollCall = message).respond(withVersion(200, message.data)),
    });
    await nats.flush();
    const { json } = await request(server, '/catch/trace');
    t.match(json, { code: 'ERR_BROKER_VERSION', message: /version 200.*version \d/ });
    await standIn.drain();
  });

  t.test('a node', async (t) => {
    const node = await addNode('node', { admin: { port: 0 } });
    const seen = await watch(t, url, 'pentaloop.relay.>');
    const reply = 'pentaloop.relay.other.1';
    nats.publish('pentaloop.stage.work', withVersion(200, rollCall.data), { reply });
    const answer = await until(() => seen.find(({ subject }) => subject === reply));
    t.equal(answer.data[VERSION_AT], rollCall.data[VERSION_AT], 'tells its version to a front of another');
    t.ok(await node.logged(/version 200/));

    await request(server, '/call/name');
    const first = (kind) => until(() => seen.find(({ data }) => data[KIND_AT] === kind));
    const [offer, result] = await Promise.all([Says.Call, Says.Result].map(first));
    const junk = ['', 'PL', '{"json":true}', ...range(5).map((n) => 'x'.repeat(n * 20))];
    for (const bytes of [...junk, ...damaged(rollCall.data, 500)]) nats.publish('pentaloop.stage.work', bytes);
    for (const bytes of [...junk, ...damaged(offer.data, 1000)]) nats.publish(offer.subject, bytes);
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
