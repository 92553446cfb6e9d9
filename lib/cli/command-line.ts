// The flags and the help of run, serve and stage, from the table of options.
import type { ParseArgsConfig } from 'node:util';
import { invalidOption } from '../rules.js';
import { type Command, OPTIONS, refusal } from '../supervisor/options.js';
import type { ServeOptions } from '../types/options.js';
import type * as Config from './config.js';
import { flagLength, isNodeFlag } from './node-flags.js';
import { parseFlags } from './parse-flags.js';

export interface Help {
  /** The examples, and then what the command does. */
  text: string;
  /** The flags that `--help` has room for. `--help-all` has the rest. */
  common: string[];
}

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
  'help-all': { type: 'boolean' },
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

const helpLine = (flag: string, help = ''): string => `  --${flag.padEnd(19)}${help}`;

/** The options that only a config file can set, in lines that fit a terminal. */
function withoutFlag(command: Command): string {
  const names = Object.entries(OPTIONS)
    .filter(([, [check, uses, flag]]) => check && uses[command] === true && !flag)
    .map(([name]) => name);
  return names.join(', ').replace(/(.{1,96})(?: |$)/g, '  $1\n');
}

function helpOf(command: Command, { text, common }: Help, all: boolean): string {
  const lines = FLAGS.filter(({ name, uses }) => uses[command] === true && (all || common.includes(name))).map(
    ({ name, value = '', help, multiple }) => helpLine(`${name} ${value}`, multiple ? `${help}; repeatable` : help),
  );
  lines.push(helpLine('config FILE', 'read options from a JSON file; flags override it'));
  if (all) lines.push(`\nAlso in the config file:\n${withoutFlag(command)}`, 'docs/configuration.md explains each.');
  else lines.push(helpLine('help-all', 'show every option'));
  return [text, '', ...lines].join('\n');
}

/** Undefined if help was asked for, which has then been printed. */
export function readCommandLine(command: Command, help: Help, args: string[]): CommandLine | undefined {
  const { values: flags, positionals } = parseFlags(args, options, `pentaloop ${command} --help-all`);
  if (flags.help || flags['help-all']) return void console.log('%s', helpOf(command, help, 'help-all' in flags));
  const merged: Record<string, unknown> =
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- a program without a file does not wait for it
    typeof flags.config === 'string' ? (require('./config.js') as typeof Config).readConfig(flags.config) : {};
  for (const { option, uses, name, value } of FLAGS) {
    if (flags[name] === undefined) continue;
    if (uses[command] !== true) throw refusal(command, `--${name}`, uses[command]);
    const [key, member] = option.split('.') as [string, string?];
    const given = READERS[value ?? '']?.(flags[name] as never) ?? flags[name];
    if (value === 'SIZE' && typeof given === 'string')
      throw invalidOption(`--${name} takes a size, such as 200M or 1G`);
    if (value === 'ROUTE' && (given as string[]).some((route) => /^[A-Z]+$/.test(route)))
      throw invalidOption(`Put the method and the path of a route in one pair of quotes: --${name} 'GET /reports/*'`);
    if (member) merged[key] = { ...(merged[key] as object), [member]: given };
    // A switch leaves what the file says in more detail, such as the folder of cpuProf.
    else merged[key] = given === true ? merged[key] || true : given;
  }
  return { options: merged, flags, positionals };
}
