// The probe interrupts the program anywhere, and shares V8's engine for regular expressions with it.
import { host } from '../bridge/host.js';

const GROUPS = ['$1', '$2', '$3', '$4', '$5', '$6', '$7', '$8', '$9', 'lastParen'] as const;
/** A longer match takes too long to make again. */
const MOST_MATCHED = 10_000;

/**
 * Runs `work`, and leaves `RegExp.$1` and its kin as the program's last match has set them. Where that cannot be done, it
 * runs `instead`, which must run no regular expression, not even one of Node's.
 *
 * So it does if a regular expression has been interrupted. Another could free that one's stack, which crashes the process,
 * or overwrite the matches that a global one has found so far.
 */
export function withRegExps<Result>(work: () => Result, instead: () => Result): Result {
  const { input, leftContext, lastMatch, rightContext } = RegExp;
  const groups = GROUPS.map((name) => RegExp[name]);
  // What a lookahead or a lookbehind has captured may lie outside the match.
  const canBeKept = lastMatch.length <= MOST_MATCHED && groups.every((group) => lastMatch.includes(group));
  if (!canBeKept || host.hasInterruptedRegExp()) return instead();
  try {
    return work();
  } finally {
    const captures = groups.map((group) => `(?=[^]{${lastMatch.indexOf(group)}}([^]{${group.length}}))`);
    const same = new RegExp(`${captures.join('')}[^]{${lastMatch.length}}`, 'y');
    same.lastIndex = leftContext.length;
    same.test(leftContext + lastMatch + rightContext);
    RegExp.input = input;
  }
}
