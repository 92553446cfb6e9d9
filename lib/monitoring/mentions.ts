// The outer variables that a function's text names. V8 gives all the functions of a file the same scope, so only the
// text tells which of them uses what. A parser would cost the start more than the rare mistake is worth.
import { isProxy } from 'node:util/types';
import type { Callable } from './inspect.js';

const COMMENT_OR_STRING = /\/\/.*|\/\*[^]*?\*\/|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`(?:[^`\\]|\\.)*`/g;
const IN_TEMPLATE = /\$\{[^}]*\}/g;
const KEY = /([{,]\s*)[\w$]+\s*:/g;
const CHAIN = /(?<![\w$]|[^.]\.)[a-z_$][\w$]*(?:\s*\??\.[a-z_$][\w$]*)*/gi;
const DECLARED =
  /\b(?:const|let|var)\s*(?:\b[\w$]+|[{[][^=;]*?[}\]])|\([^()]*\)\s*=>|[\w$]+\s*=>|(?:^[\w$\s*]*|\b(?:function|catch)\b[\w$\s*]*)\([^()]*\)/g;
/** A bundle may wrap a whole library in one function. */
const MOST_CHARS = 20_000;

export const textOf = (fn: Callable): string => Function.prototype.toString.call(fn);

/** `store.notes.push(note)` gives ['store', 'notes', 'push']. */
export function mentionsIn(fn: Callable): string[][] {
  const code = textOf(fn)
    .slice(0, MOST_CHARS)
    .replace(COMMENT_OR_STRING, (text) =>
      text[0] === '`'
        ? ` ${
            text
              .match(IN_TEMPLATE)
              ?.map((part) => part.slice(1))
              .join(' ') ?? ''
          } `
        : ' ',
    )
    .replace(KEY, '$1');
  const locals = new Set(code.match(DECLARED)?.flatMap((text) => text.match(/[\w$]+/g) ?? []));
  const chains = [...new Set(code.match(CHAIN))].map((chain) => chain.split(/\s*\??\./));
  return chains.filter(([name]) => !locals.has(name));
}

export const isInspectable = (value: unknown): value is object => Object(value) === value && !isProxy(value);

/** A member, read without running the program's code. The exports of compiled modules are getters that only read. */
export function memberOf(holder: unknown, name: string): unknown {
  for (let owner = holder; isInspectable(owner); owner = Object.getPrototypeOf(owner)) {
    const member = Object.getOwnPropertyDescriptor(owner, name);
    if (member) return member.get && Object.hasOwn(owner, '__esModule') ? member.get.call(holder) : member.value;
  }
  return undefined;
}
