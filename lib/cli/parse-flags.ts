// parseArgs, with errors that say what to type instead.
import { parseArgs, type ParseArgsConfig } from 'node:util';
import { invalidOption } from '../rules.js';
import { withoutSecrets } from '../secrets.js';

type Flags = NonNullable<ParseArgsConfig['options']>;
export type Parsed<Options extends Flags> = ReturnType<typeof parseArgs<{ options: Options; allowPositionals: true }>>;

/** How many letters have to be added, dropped or changed. */
function distance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++)
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + Number(from[i] !== to[j])));
    row = next;
  }
  return row[to.length];
}

/** The name that `typed` is a misspelling of, if any is close. */
export function closest(typed: string, names: string[]): string | undefined {
  const [best] = names.toSorted((a, b) => distance(typed, a) - distance(typed, b));
  return distance(typed, best) <= (typed.length > 4 ? 2 : 1) ? best : undefined;
}

/** `listedBy` is the command line that shows all of `options`. */
export function parseFlags<Options extends Flags>(args: string[], options: Options, listedBy: string): Parsed<Options> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
    const unknown = tokens.filter((token) => token.kind === 'option').find(({ name }) => !Object.hasOwn(options, name));
    const more = `See \`${listedBy}\``;
    if (code !== 'ERR_PARSE_ARGS_UNKNOWN_OPTION' || !unknown)
      throw invalidOption(`${message.replace(/\.$/, '')}. ${more}`);
    const meant = closest(unknown.name, Object.keys(options));
    throw invalidOption(
      `There is no flag ${withoutSecrets(unknown.rawName)}. ${meant ? `Did you mean --${meant}?` : more}`,
    );
  }
}
