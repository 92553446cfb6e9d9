// The command line of `pentaloop compare`.
import { invalidOption } from '../../rules.js';
import { type Parsed, parseFlags } from '../parse-flags.js';

const INTRODUCTION = `Examples:
  pentaloop compare app.ts --path /hello/you              measure an app under each server model
  pentaloop compare --program server.js                   measure a program under node and run
  pentaloop compare --demo --path 199:/ --path 1:/slow    with one slow request in 200

Usage: pentaloop compare <app> [options]
       pentaloop compare --program <script> [options] [-- args...]

Puts load on your code under each model, for about a minute, and recommends one.
A program has to start its own HTTP server, on process.env.PORT.`;

const PATH = '  --path [WEIGHT:]P     a path to request; repeat it for a mix (default /)';
const CONNECTIONS = '  --connections LIST    such as 8,64,512 (default 64)';
const MODELS = '  --models LIST         any of mp,sped,symped,amped,seda,auto and node, the baseline; or all';
const DURATION = '  --duration-ms N       of one measurement (default 1500)';
const HTML = '  --html FILE           write the report as one page with charts';

export const HELP = [INTRODUCTION, '', PATH, CONNECTIONS, MODELS, DURATION, HTML]
  .concat('  --help-all            show every option')
  .join('\n');

export const HELP_ALL = `${INTRODUCTION}

HTTP
${PATH}
  --method M            default GET, or POST with --body
  --header "Name: V"    repeatable
  --body TEXT|@FILE     the body of each request

TCP
  --message TEXT|@FILE  sent with the app's framing; TEXT may hold \\r, \\n, \\t, \\0, \\xHH and \\\\
  --reply-end TEXT      what ends a reply, for an app with raw or its own framing
  --reply-bytes N       or how long a reply is

Load (every combination of the values in lists is measured)
${CONNECTIONS}
  --rate LIST           requests a second at which latency is measured (default: from the peaks)
  --pipeline N          requests in flight on a connection (default 1)
  --timeout-ms N        for a reply (default 10000)
  --client-threads N    default: one for every four CPUs
  --run COMMAND         use an outside client instead; {host}, {port} and {url} are filled in

Servers
${MODELS}
                        (default: all but node; for a program, node,sped,symped,amped,auto)
  --workers LIST        default: each model's own
  --config FILE         further options, as for pentaloop serve or pentaloop run

Method
${DURATION}
  --warm-up-ms N        default: the same
  --repeats N           default 3; more tell smaller differences from noise

Output
  --json FILE           write the report as JSON
${HTML}`;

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
  'help-all': { type: 'boolean' },
} as const;

export type CommandLine = Parsed<typeof options>;
export type Flags = CommandLine['values'];

export function parseCommandLine(args: string[]): CommandLine {
  return parseFlags(args, options, 'pentaloop compare --help-all');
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
