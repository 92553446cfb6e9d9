// The flags and the help of run, serve and stage, from the table of options.
import { parseArgs, type ParseArgsConfig } from 'node:util';
import { invalidOption } from '../rules.js';
import { type Command, OPTIONS, refusal } from '../supervisor/options.js';
import type { ServeOptions } from '../types/options.js';
import type * as Config from './config.js';
import { flagLength, isNodeFlag } from './node-flags.js';

export interface CommandLine {
  /** Those of the flags, over those of the config file. They are not checked yet. */
  options: Partial<ServeOptions>;
  flags: Record<string, unknown>;
  positionals: string[];
}

const FLAGS = Object.entries(OPTIONS).flatMap(([option, [, uses, usage, help]]) => {
  if (usage === undefined) return [];
  const [name, value] = usage.slice(2).replace('...', '').split(' ') as [string, string?];
  return { option, uses, name, value, help, multiple: usage.endsWith('...') };
});

/** Every command knows all flags, so that it can say why it refuses one. */
const options: NonNullable<ParseArgsConfig['options']> = {
  config: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
};
for (const { name, value, multiple } of FLAGS) options[name] = { type: value ? 'string' : 'boolean', multiple };

/** What is no number stays text, for the option's own check to name. */
export const numeric = (text: string): unknown => (/^\d+$/.test(text.trim()) ? Number(text) : text);

function size(text: string): unknown {
  const [, count, unit] = /^(\d+(?:\.\d+)?) ?(?:([KMG])i?)?B?$/i.exec(text.trim()) ?? [];
  return count ? Math.round(Number(count) * 1024 ** (unit ? 'KMG'.indexOf(unit.toUpperCase()) + 1 : 0)) : text;
}

function pairs(texts: string[]): unknown {
  const entries = texts.map((text) => /^([^=]+)=(.+)$/s.exec(text)?.slice(1));
  if (entries.includes(undefined)) throw invalidOption('--static needs a path and a folder, as in /assets=public');
  return Object.fromEntries(entries as string[][]);
}

/** By what stands for the value in a flag's usage. Any other value stays text. */
const READERS: Record<string, ((given: never) => unknown) | undefined> = { N: numeric, SIZE: size, 'PATH=DIR': pairs };

/** For `run`: its own options and Node's flags, in any order, and then the script with its arguments. */
export function splitRunLine(args: string[]): { own: string[]; flags: string[]; command: string[] } {
  const [own, flags, command] = [[] as string[], [] as string[], [...args]];
  while (/^-./.test(command[0] ?? '') && own.at(-1) !== '--') {
    const [word] = command;
    const isOwn = word === '-h' || Object.hasOwn(options, word.slice(2).split('=')[0]);
    if (!isOwn && isNodeFlag(word)) flags.push(...command.splice(0, flagLength(word)));
    else own.push(...command.splice(0, options[word.slice(2)]?.type === 'string' ? 2 : 1));
  }
  return { own, flags, command };
}

function helpOf(command: Command): string {
  const lines = FLAGS.filter(({ uses }) => uses[command] === true).map(
    ({ name, value = '', help, multiple }) =>
      `  --${`${name} ${value}`.padEnd(19)}${help}${multiple ? '; may be repeated' : ''}\n`,
  );
  return `${lines.join('')}  --config FILE        JSON with these options and more; flags beat it`;
}

/** Undefined if help was asked for. It is printed below `usage`. */
export function readCommandLine(command: Command, usage: string, args: string[]): CommandLine | undefined {
  const { values: flags, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (flags.help) return void console.log('%s\n\n%s', usage, helpOf(command));
  const merged: Record<string, unknown> =
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- a program without a file does not wait for it
    typeof flags.config === 'string' ? (require('./config.js') as typeof Config).readConfig(flags.config) : {};
  for (const { option, uses, name, value } of FLAGS) {
    if (flags[name] === undefined) continue;
    if (uses[command] !== true) throw refusal(command, `--${name}`, uses[command]);
    const [key, member] = option.split('.') as [string, string?];
    const given = READERS[value ?? '']?.(flags[name] as never) ?? flags[name];
    if (member) merged[key] = { ...(merged[key] as object), [member]: given };
    // A switch leaves what the file says in more detail, such as the folder of cpuProf.
    else merged[key] = given === true ? merged[key] || true : given;
  }
  return { options: merged, flags, positionals };
}
