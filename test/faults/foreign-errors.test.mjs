import { once } from 'node:events';
import t from 'tap';
import { packError, unpackError } from '../../dist/errors.js';
import { eachModel, outcome, request, start, within } from '../support/index.mjs';

const app = new URL('apps/foreign-errors.mjs', import.meta.url);

function isWhole(t, { name, message, code, stack, cause }, where) {
  t.same(
    [name, message, code, cause?.name, cause?.message, cause?.code],
    ['DriverError', 'no such table', 'E_TABLE', 'DriverError', 'no such file', 'E_FILE'],
    where,
  );
  t.match(stack, /foreign-errors\.mjs:\d+/);
}

eachModel(t, async (t, { options }) => {
  isWhole(t, await start(t, app, { ...options, data: { failsAtOnce: true } }).catch((error) => error), 'init');
  const server = await start(t, app, options);
  isWhole(t, (await request(server, '/stage')).json, 'a stage');
  for (const target of ['/throw', '/reject']) {
    const restart = once(server, 'restart');
    await outcome(request(server, target));
    isWhole(t, (await within(restart, 'a restart'))[0].error, target);
  }
});

t.test('odd errors cross too', async (t) => {
  const cross = (thrown) => unpackError(JSON.parse(JSON.stringify(packError(thrown))));
  const circle = new Error('round');
  circle.cause = circle;
  t.equal(cross(circle).cause.cause.message, 'round');
  t.same(
    cross(new AggregateError([new Error('one'), 'two'])).errors.map(({ message }) => message),
    ['one', "'two'"],
  );
  t.equal(cross(new Error('outer', { cause: { errno: 1n } })).cause, '{ errno: 1n }');
  t.equal(cross(new DOMException('late', 'TimeoutError')).name, 'TimeoutError');
  const hostile = Object.defineProperty(new Error('kept'), 'code', { get: () => t.missing() });
  t.equal(cross(hostile).message, 'kept');
});
