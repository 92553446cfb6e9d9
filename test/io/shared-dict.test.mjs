import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { sharedDict } from 'pentaloop/io';
import t from 'tap';
import { KiB, MiB, noise, range } from '../support/bytes.mjs';
import { holds } from '../support/property.mjs';
import { until } from '../support/until.mjs';

t.test('it behaves as a Map while it has room', async (t) => {
  const dict = sharedDict('model');
  const model = new Map();
  const key = fc.constantFrom('', 'a', 'a\0', 'é😀', 'k'.repeat(24), 'k'.repeat(25), 'k'.repeat(3000));
  const bytes = fc.nat(5000).map((size) => noise(size, size));
  const value = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 300 }), fc.double(), fc.boolean(), bytes);
  const step = fc.tuple(fc.constantFrom('set', 'add', 'delete'), key, value);
  await holds(t, 100, [fc.array(step, { maxLength: 30 })], async (steps) =>
    steps.every(([call, key, value]) => {
      const expected = { set: undefined, add: !model.has(key), delete: model.has(key) }[call];
      if (call === 'delete') model.delete(key);
      else if (expected !== false) model.set(key, value);
      return dict[call](key, value) === expected && isDeepStrictEqual(dict.get(key), model.get(key));
    }),
  );
});

t.test('incr', async (t) => {
  const dict = sharedDict('incr');
  t.same([dict.incr('n'), dict.incr('n', 5), dict.incr('n', -0.5), dict.get('n')], [1, 6, 5.5, 5.5]);
  dict.set('text', '1');
  t.throws(() => dict.incr('text'), { code: 'ERR_NOT_A_NUMBER' });
  t.equal(dict.get('text'), '1');
});

t.test('ttlMs', async (t) => {
  const dict = sharedDict('ttl');
  dict.set('lasting', 1, { ttlMs: 3_600_000 });
  dict.set('renewed', 1, { ttlMs: 1 });
  dict.set('renewed', 2);
  dict.set('brief', 1, { ttlMs: 20 });
  await until(() => dict.add('brief', 2), 'the key to expire');
  t.same(
    ['lasting', 'renewed', 'brief'].map((key) => dict.get(key)),
    [1, 2, 2],
  );
  dict.incr('window', 1, { ttlMs: 30 });
  await t.resolves(
    until(() => dict.incr('window', 1, { ttlMs: 3_600_000 }) === 1),
    'incr does not extend a TTL',
  );
});

t.test('a full dictionary evicts the least recently used', async (t) => {
  const dict = sharedDict('lru', { sizeBytes: 64 * KiB });
  dict.set('hot', 'kept');
  for (const i of range(1000)) {
    dict.set(`key${i}`, 'x'.repeat(200));
    dict.get('hot');
  }
  const left = range(1000).filter((i) => dict.get(`key${i}`));
  t.equal(dict.get('hot'), 'kept');
  t.ok(left.length > 200 && left.length < 300, `${left.length} entries fit`);
  t.same(left, range(1000).slice(-left.length));

  t.throws(() => dict.set('hot', Buffer.alloc(64 * KiB)), { code: 'ERR_ENTRY_TOO_LARGE' });
  t.same([dict.get('hot'), left.every((i) => dict.get(`key${i}`))], ['kept', true], 'a refusal evicts nothing');
  dict.set('large', noise(50 * KiB));
  t.ok(noise(50 * KiB).equals(dict.get('large')), 'small entries leave room for a large one');
});

t.test('threads share it, and incr and add are atomic', async (t) => {
  const dict = sharedDict('threads', { sizeBytes: 64 * MiB });
  const source = `
    const dict = require('pentaloop/io').sharedDict('threads');
    for (let i = 0; i < 20000; i++) {
      dict.incr('total');
      if (dict.add('once' + i, true)) dict.incr('added');
    }`;
  await Promise.all(range(3).map(() => once(new Worker(source, { eval: true }), 'exit')));
  t.same([dict.get('total'), dict.get('added')], [60_000, 20_000]);
});

t.test('bad arguments are named', async (t) => {
  const dict = sharedDict('bad');
  const calls = [
    [() => sharedDict(), /name/],
    [() => sharedDict('tiny', { sizeBytes: 10 }), /sizeBytes/],
    [() => dict.get(1), /key/],
    [() => dict.set('k', {}), /JSON.stringify/],
    [() => dict.set('k', 1, 500), /ttlMs/],
    [() => dict.set('k', 1, { ttl: 5 }), /no option "ttl"/],
    [() => dict.set('k', 1, { ttlMs: -1 }), /ttlMs/],
    [() => dict.incr('k', NaN), /finite/],
  ];
  for (const [call, message] of calls) t.throws(call, { code: 'ERR_INVALID_OPTION', message });
  t.throws(() => dict.incr('k'.repeat(65_536)), { code: 'ERR_ENTRY_TOO_LARGE' });
  t.equal(dict.get('k'), undefined);
});
