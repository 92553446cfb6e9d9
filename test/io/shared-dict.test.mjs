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

t.test('a full cache evicts the least recently used', async (t) => {
  const dict = sharedDict('lru', { sizeBytes: 64 * KiB, cache: true });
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

const HOUR = { ttlMs: 3_600_000 };

/** Writes with new keys until the dictionary is full, and returns how many it took. */
function fill(t, write) {
  let count = 0;
  t.throws(
    () => {
      for (; count < 10_000; count++) write(`key${count}`);
    },
    { code: 'ERR_DICT_FULL', message: /sizeBytes.*cache: true/ },
  );
  return count;
}

t.test('counters with a TTL evict neither a lock nor an entry without one', async (t) => {
  const dict = sharedDict('mixed', { sizeBytes: 64 * KiB });
  dict.add('lock', 1);
  dict.set('balance', 100);
  dict.add('lease', 1, HOUR);
  dict.add('renewed', 1, HOUR);
  dict.set('renewed', 2, HOUR);
  t.ok(range(2000).every((i) => dict.incr(`client${i}`, 1, HOUR) === 1));
  t.same([dict.get('balance'), dict.get('client0'), dict.get('client1999')], [100, undefined, 1]);
  for (const key of ['lock', 'lease', 'renewed']) t.notOk(dict.add(key, 3), key);
});

t.test('a write that cannot fit throws, and loses nothing', async (t) => {
  const dict = sharedDict('full', { sizeBytes: 64 * KiB });
  const count = fill(t, (key) => dict.set(key, 1));
  t.throws(() => dict.incr('new', 1, HOUR), { code: 'ERR_DICT_FULL' });
  t.throws(() => dict.add('new', 1), { code: 'ERR_DICT_FULL' });
  t.throws(() => dict.set('key0', 'x'.repeat(100)), { code: 'ERR_DICT_FULL' });
  t.ok(range(count).every((i) => dict.get(`key${i}`) === 1));
  dict.set('key0', 2);
  t.equal(dict.incr('key0'), 3, 'a value of the same size still takes the place of the old one');
  dict.delete('key0');
  dict.set('evictable', 1, HOUR);
  t.throws(() => dict.set('new', 'x'.repeat(100)), { code: 'ERR_DICT_FULL' });
  t.equal(dict.get('evictable'), 1, 'nothing is evicted in vain');
});

t.test('a lock that has expired makes room', async (t) => {
  const dict = sharedDict('locks', { sizeBytes: 64 * KiB });
  fill(t, (key) => dict.add(key, 1, HOUR));
  dict.set('key400', 1, { ttlMs: 1 });
  dict.set('key401', 1, { ttlMs: 1 });
  await until(() => dict.get('key401') === undefined, 'both to expire');
  t.ok(dict.add('new', 1) && dict.add('newer', 1));
});

t.test('when it is full, what must be kept is kept, and nothing else is wrong', async (t) => {
  const dict = sharedDict('crowded', { sizeBytes: 8 * KiB });
  const model = new Map();
  let refusals = 0;
  const step = fc.tuple(fc.constantFrom('set', 'add', 'delete'), fc.nat(24).map(String), fc.nat(2000), fc.boolean());
  await holds(t, 100, [fc.array(step, { maxLength: 40 })], async (steps) =>
    steps.every(([call, key, size, expires]) => {
      const value = noise(size, size);
      const added = model.get(key)?.added ?? call === 'add';
      try {
        const done = dict[call](key, value, expires ? HOUR : undefined) !== false;
        if (call === 'delete') model.delete(key);
        else if (done) model.set(key, { value, added, kept: added || !expires });
      } catch (error) {
        if (error.code !== 'ERR_DICT_FULL') throw error;
        refusals++;
        return [...model].every(([key, { value }]) => value.equals(dict.get(key)));
      }
      return [...model].every(([key, { value, kept }]) => {
        const found = dict.get(key);
        return found === undefined ? !kept && model.delete(key) : value.equals(found);
      });
    }),
  );
  t.ok(refusals > 0, 'it was full');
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
    [() => sharedDict('odd', { cache: 'yes' }), /cache/],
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
