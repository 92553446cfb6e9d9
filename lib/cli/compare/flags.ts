// The command line of `pentaloop compare`.
import { parseArgs } from 'node:util';
import { invalidOption } from '../../rules.js';

export const USAGE = `Usage: pentaloop compare <app> [options]
       pentaloop compare --program <script> [options] [-- args...]

Runs the app under each model, measures it, and recommends one. --demo stands in for <app>.
A program starts its own HTTP server, on process.env.PORT. It is measured under node and "pentaloop run".

HTTP
  --path P              a path to ask for; repeat it for a mix, as in --path 199:/ --path 1:/report (default /)
  --method M            default GET, or POST with --body
  --header "Name: V"    may be repeated
  --body TEXT|@FILE

TCP
  --message TEXT|@FILE  sent with the app's framing; TEXT may hold \\r, \\n, \\t, \\0, \\xHH and \\\\
  --reply-end TEXT      what ends a reply, for an app with raw or its own framing
  --reply-bytes N       or how long a reply is

Load (a list, such as 8,64,512, makes a sweep)
  --connections LIST    default 64
  --rate LIST           requests per second at which latency is measured (default: from the peak rates)
  --pipeline N          requests in flight on a connection (default 1)
  --timeout-ms N        for a reply (default 10000)
  --client-threads N    default: one for every four CPUs
  --run COMMAND         an outside client, in place of all of the above; {host}, {port} and {url} are filled in

Servers
  --models LIST         default mp,sped,symped,amped,seda,auto; for a program node,sped,symped,amped,auto
                        node is the baseline without pentaloop, and all names every one
  --workers LIST        default: each model's own
  --config FILE         further options, as for "pentaloop serve" or "pentaloop run"

Method
  --duration-ms N       of one measurement (default 1500)
  --warm-up-ms N        default: the same
  --repeats N           default 3; more tell smaller differences from noise

Output
  --json FILE
  --html FILE           one page with charts, which needs nothing else`;

const text = { type: 'string' } as const;
const texts = { type: 'string', multiple: true } as const;
const options = {
  path: texts,
  method: text,
  header: texts,
  body: text,
  message: text,
  'reply-end': text,
  'reply-bytes': text,
  connections: texts,
  rate: texts,
  pipeline: text,
  'timeout-ms': text,
  'client-threads': text,
  run: text,
  models: texts,
  workers: texts,
  config: text,
  'duration-ms': text,
  'warm-up-ms': text,
  repeats: text,
  json: text,
  html: text,
  program: { type: 'boolean' },
  demo: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

export type CommandLine = ReturnType<typeof parseArgs<{ options: typeof options; allowPositionals: true }>>;
export type Flags = CommandLine['values'];

export function parseCommandLine(args: string[]): CommandLine {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw invalidOption((error as Error).message);
  }
}

export function toInteger(flag: string, value: string, min: number, max: number): number {
  const number = /^\s*\d+\s*$/.test(value) ? Number(value) : NaN;
  if (number >= min && number <= max) return number;
  throw invalidOption(`--${flag} takes a whole number from ${min} to ${max}, not ${JSON.stringify(value)}`);
}

/** The items of a flag that is given as a list, more than once, or both. */
export function itemsOf(values: string[] = []): string[] {
  return [...new Set(values.flatMap((value) => value.split(',')).map((item) => item.trim()))];
}

/** Refuses flags that would have no effect. */
export function refuseFlags(flags: Flags, names: readonly (keyof Flags)[], why: string): void {
  const given = names.find((name) => flags[name] !== undefined);
  if (given) throw invalidOption(`--${given} ${why}`);
}
