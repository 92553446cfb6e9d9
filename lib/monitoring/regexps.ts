// The probe interrupts the program anywhere, and shares V8's engine for regular expressions with it.
import { host } from '../bridge/host.js';

const GROUPS = ['$1', '$2', '$3', '$4', '$5', '$6', '$7', '$8', '$9'] as const;

/**
 * If so, no other may run until the interrupt is over, not even one of Node's. It could free the first one's stack,
 * which crashes the process, or overwrite the matches that a global one has found so far.
 */
export const hasInterruptedRegExp = (): boolean => host.hasInterruptedRegExp();

/** Leaves `RegExp.$1` and its kin as the program's last match has set them. */
export function keepingLastMatch<Result>(work: () => Result): Result {
  const { input, leftContext, lastMatch, rightContext } = RegExp;
  const groups = GROUPS.map((name) => RegExp[name]);
  try {
    return work();
  } finally {
    const text = leftContext + lastMatch + rightContext;
    const captures = groups
      .slice(0, groups.findLastIndex(Boolean) + 1)
      .map((group) => `(?=[^]{${text.indexOf(group)}}([^]{${group.length}}))`);
    const same = new RegExp(`(?<=^${captures.join('')}[^]{${leftContext.length}})[^]{${lastMatch.length}}`, 'y');
    same.lastIndex = leftContext.length;
    same.test(text);
    RegExp.input = input;
  }
}
