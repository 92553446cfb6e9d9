import { flag, group, integer, invalidOption, type Rule, rule } from '../../rules.js';
import type { CompressOptions, Encoding } from '../../types/options.js';
import { isObject } from '../../values.js';

export interface CompressSettings extends Required<CompressOptions> {
  /** Under `sticky: 'query:NAME'`, a body may issue a key. */
  issuesKeys: boolean;
}

/** The cheapest for what it saves comes first. */
const ENCODINGS: readonly Encoding[] = ['zstd', 'br', 'gzip'];
const AVAILABLE = ENCODINGS.filter((name) => name !== 'zstd' || 'zstd' in process.versions);

const checkMembers = group<CompressOptions>({
  minBytes: integer(0, 2 ** 30),
  encodings: (value, name) => {
    const isEncoding = (each: unknown, at: number, all: unknown[]): boolean =>
      ENCODINGS.includes(each as Encoding) && all.indexOf(each) === at;
    const expected = `a list of some of ${ENCODINGS.join(', ')}`;
    rule(expected, (list) => Array.isArray(list) && list.every(isEncoding))(value, name);
    if ((value as Encoding[]).every((each) => AVAILABLE.includes(each))) return;
    throw invalidOption(`The option ${name} has zstd, which Node ${process.versions.node} lacks`);
  },
  websocket: flag,
});

export const checkCompress: Rule = (value, name) => {
  rule('true, false or an object', (given) => typeof given === 'boolean' || isObject(given))(value, name);
  if (isObject(value)) checkMembers(value, name);
};

export function compressSettings(
  given: boolean | CompressOptions | undefined,
  sticky?: string,
): CompressSettings | undefined {
  if (!given) return undefined;
  const { minBytes = 1024, encodings = AVAILABLE, websocket = false } = given === true ? {} : given;
  return { minBytes, encodings, websocket, issuesKeys: sticky?.startsWith('query:') ?? false };
}
