// Reads flags, with errors that say what to type instead.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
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

export function toInteger(flag: string, value: string, min: number, max: number): number {
  const number = /^\s*\d+\s*$/.test(value) ? Number(value) : NaN;
  if (number >= min && number <= max) return number;
  throw invalidOption(`--${flag} takes a whole number from ${min} to ${max}, not ${JSON.stringify(value)}`);
}

/** Better to hear of it now than after the measuring. */
export function checkWritable(flag: string, file: string | undefined): void {
  if (file === undefined) return;
  try {
    const exists = existsSync(file);
    if (file === '' || (exists && statSync(file).isDirectory())) throw new Error(`"${file}" is no file`);
    accessSync(exists ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw invalidOption(`--${flag} needs a file that it can write: ${(error as Error).message}`);
  }
}
