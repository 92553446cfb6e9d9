// Headers are remembered from one request or reply to the next. No order of them may change the result.
import fc from 'fast-check';
import t from 'tap';
import { ReplyHead } from '../../dist/http/reply-head.js';
import { byName } from '../../dist/runtime/request/head.js';
import { holds } from '../support/property.mjs';

const names = fc.constantFrom('A', 'a', 'B', '7', '__proto__', 'Content-Type', 'Date', 'Transfer-Encoding');
const heads = (values, maxLength) => fc.array(fc.array(fc.tuple(names, values), { maxLength }), { minLength: 2 });

t.test('a reply has its own headers, and a bad value is refused each time', (t) =>
  holds(t, 200, [heads(fc.constantFrom('', 'one', 'two', 'bad\n'), 3)], (all) =>
    all.every((headers) => {
      const sent = headers.filter(([name]) => name !== 'Transfer-Encoding');
      const has = (wanted) => headers.some(([name]) => name === wanted);
      const isBad = headers.some(([, value]) => value === 'bad\n');
      try {
        const { text, typed, flags } = new ReplyHead(200, { [Symbol.iterator]: () => headers.values() });
        const lines = sent.map(([name, value]) => `${name}: ${value}\r\n`).join('');
        return !isBad && text === lines && typed === has('Content-Type') && (flags !== 0) === has('Date');
      } catch (error) {
        return isBad && error.code === 'ERR_INVALID_HEADER';
      }
    }),
  ),
);

t.test('a request has its own headers', (t) =>
  holds(t, 200, [heads(fc.constantFrom('one', 'two'), 40)], (all) =>
    all.every((headers) => {
      const fields = byName(headers.flat());
      const keys = new Set(headers.map(([name]) => name.toLowerCase()));
      const valuesOf = (key) => headers.flatMap(([name, value]) => (name.toLowerCase() === key ? [value] : []));
      const agree = [...keys].every((key) => fields[key] === valuesOf(key).join(', '));
      return agree && Object.keys(fields).length === keys.size;
    }),
  ),
);
