// The table of options. The checks of serve(), and the flags, help and checks of the commands, come from it.
import type * as Compress from '../http/compress/options.js';
import { MODELS } from './models/index.js';
import { checkSticky } from './models/sticky.js';
import type * as Pins from '../runtime/placement/pins.js';
import type * as Remote from '../worker/remote/options.js';
import {
  duration,
  flag,
  GiB,
  group,
  integer,
  invalidOption,
  KiB,
  MiB,
  oneOf,
  type Rule,
  rule,
  text,
} from '../rules.js';
import type * as Wire from '../stages/wire.js';
import type * as Tls from '../runtime/tls/options.js';
import type { AdminOptions, CacheOptions, Limits, ServeOptions, SocketOptions, Timeouts } from '../types/options.js';
import { isIntegerIn, isObject } from '../values.js';
import type * as Dicts from './dicts.js';

export type Command = 'run' | 'serve' | 'stage';
/** True for a command that takes the option. For one that does not, the reason, and what to do instead. */
type Uses = Record<Command, true | string>;
/**
 * One that has members below it needs no rule, nor does a member that the rule above it checks.
 * A flag's `N` is a number, its `SIZE` one with K, M or G, and `...` lets it be repeated.
 */
type Row = [rule: Rule | undefined, uses: Uses, flag?: string, help?: string];
type Member = `limits.${keyof Limits}` | `timeouts.${keyof Timeouts}` | `broker.${'url' | 'stages' | 'prefix'}`;

const OR_SERVE = 'Leave it out, or export the app and use pentaloop serve';
const ALL: Uses = { run: true, serve: true, stage: true };
const SERVERS: Uses = { ...ALL, stage: 'it is for the server that has the clients. Give it to pentaloop serve' };
const NAMED: Uses = { run: 'name the script after the options', serve: true, stage: 'name the app before its stages' };
const ADDRESS: Uses = { ...SERVERS, run: 'the program chooses its address. Set it there, or by a variable it reads' };
const APPS: Uses = { ...ALL, run: `it is for an app that pentaloop loads. ${OR_SERVE}` };
const OR_RUN = 'it is for a program that listens by itself. Leave it out, or use pentaloop run';
const PROGRAMS: Uses = { run: true, serve: OR_RUN, stage: OR_RUN };
const SUPERVISED: Uses = { ...PROGRAMS, serve: 'it always supervises its workers. Leave it out' };
const FRONT_APPS: Uses = { ...SERVERS, run: APPS.run };

/* eslint-disable @typescript-eslint/no-require-imports -- a program does not wait for the rules of unused options */
const routes: Rule = (...given) => (require('../runtime/placement/pins.js') as typeof Pins).checkPatterns(...given);
const compress: Rule = (...given) =>
  (require('../http/compress/options.js') as typeof Compress).checkCompress(...given);
const broker: Rule = (...given) => (require('../worker/remote/options.js') as typeof Remote).checkBroker(...given);
const tls: Rule = (...given) => (require('../runtime/tls/options.js') as typeof Tls).checkServerTls(...given);
const shared: Rule = (...given) => (require('./dicts.js') as typeof Dicts).checkShared(...given);
const hops: Rule = (...given) => integer(1, (require('../stages/wire.js') as typeof Wire).MAX_HOPS)(...given);
/* eslint-enable */

const app = rule('a path, a URL or an app', (value) =>
  typeof value === 'string' ? value !== '' : isObject(value) || value instanceof Function,
);
const port = integer(0, 65_535);
const folder: Rule = (value, name) => (typeof value === 'string' ? text : flag)(value, name);
const stallMs = rule('0, or a whole number from 10 on', (ms) => ms === 0 || isIntegerIn(ms, 10, 2 ** 31 - 1));

const data: Rule = (value, name) => {
  try {
    structuredClone(value);
  } catch {
    // V8's message quotes the source of a function, which may hold a secret.
    throw invalidOption(`The option ${name} cannot be copied to workers: it holds a function, a symbol or the like`);
  }
};

const admin: Rule = (value, name) => {
  group<AdminOptions>({ port, host: text })(value, name);
  if ((value as Partial<AdminOptions>).port === undefined)
    throw invalidOption(`The option ${name}.port is missing. Set it, or give --admin-port`);
};

const folders = rule(
  "an object such as { '/assets': 'public' }",
  (value) =>
    isObject(value) &&
    Object.entries(value).every(([path, dir]) => path.startsWith('/') && typeof dir === 'string' && dir !== ''),
);

const cacheSizes = group<CacheOptions>({ sizeBytes: integer(64 * KiB, 64 * GiB), itemBytes: integer(KiB, GiB) });
const cache: Rule = (value, name) => (isObject(value) ? cacheSizes : flag)(value, name);

const socket = group<SocketOptions>({
  noDelay: flag,
  lingerMs: duration,
  deferAcceptMs: duration,
  congestion: text,
  keepAliveMs: duration,
  keepAliveIntervalMs: integer(1, 2 ** 31 - 1),
  keepAliveProbes: integer(1, 127),
  backlog: integer(1, 2 ** 31 - 1),
  receiveBufferBytes: integer(1, GiB),
  sendBufferBytes: integer(1, GiB),
});

export const OPTIONS: Record<keyof ServeOptions | Member | 'admin.port', Row> = {
  app: [app, NAMED, '--demo', 'serve a built-in app in place of <app>'],
  model: [oneOf(MODELS), SERVERS, '--model M', 'the server model: sped (default), symped, amped, seda, mp or auto'],
  workers: [integer(1, 1024), ALL, '--workers N', 'run this many copies of the code, each with its own variables'],
  offload: [routes, SERVERS, '--offload ROUTE...', "run requests like 'GET /reports/*' in extra copies"],
  inline: [routes, FRONT_APPS],
  sticky: [
    checkSticky,
    SERVERS,
    '--sticky KEY',
    'keep a client with one copy, by header:NAME, cookie:NAME, query:NAME or ip',
  ],
  host: [text, ADDRESS, '--host H', 'the address to listen on (default: $HOST, or localhost)'],
  port: [port, SERVERS, '--port N', 'default: $PORT, or 3000. Under run, it picks the server for --static etc.'],
  path: [text, ADDRESS],
  data: [data, APPS],
  isolation: [oneOf(['thread', 'process']), APPS],
  accept: [oneOf(['listeners', 'acceptor']), FRONT_APPS],
  pin: [flag, FRONT_APPS],
  admin: [admin, ALL],
  'admin.port': [undefined, ALL, '--admin-port N', 'serve health checks and metrics on this port of 127.0.0.1'],
  cpuProf: [folder, ALL, '--cpu-prof', 'have each copy write a CPU profile to the working directory as it ends'],
  stallFormat: [
    oneOf(['text', 'json']),
    ALL,
    '--stall-format F',
    'stall reports as text (default), or as json with one line each',
  ],
  timersEverywhere: [
    flag,
    PROGRAMS,
    '--timers-everywhere',
    "run the program's timers in every copy, not only the first",
  ],
  supervise: [
    flag,
    SUPERVISED,
    '--supervise',
    'restart after a crash, and allow pentaloop reload, with the ports open',
  ],
  maxMemoryBytes: [
    integer(MiB, 2 ** 50),
    SUPERVISED,
    '--max-memory SIZE',
    'with --supervise, replace a program that outgrows a size like 200M',
  ],
  waitReady: [flag, SUPERVISED, '--wait-ready', "with --supervise, switch to new code only at process.send('ready')"],
  watch: [flag, SERVERS, '--watch', 'load the code again whenever one of its files changes'],
  schedule: [flag, FRONT_APPS],
  compress: [compress, SERVERS],
  static: [folders, SERVERS, '--static PATH=DIR...', 'serve the files of a folder, as in /assets=public'],
  cache: [cache, SERVERS, '--cache', 'cache the replies whose Cache-Control allows it'],
  proxyProtocol: [flag, SERVERS],
  http2: [flag, SERVERS, '--http2', 'also serve HTTP/2 without TLS; with TLS it is on already'],
  shared: [shared, APPS],
  accessLog: [rule('true, false or an object', (value) => typeof value === 'boolean' || isObject(value)), SERVERS],
  broker: [broker, APPS],
  'broker.url': [undefined, APPS, '--broker URL...', 'a NATS server, such as nats://10.0.0.1:4222'],
  'broker.stages': [undefined, FRONT_APPS, '--remote STAGE...', 'run this stage on other machines, through the broker'],
  'broker.prefix': [undefined, APPS, '--prefix NAME', 'name the app on the broker, whatever its code is'],
  limits: [undefined, ALL],
  'limits.headerBytes': [integer(64, 64 * KiB), ALL],
  'limits.bodyBytes': [integer(0, Number.MAX_SAFE_INTEGER), ALL],
  'limits.frameBytes': [integer(1, GiB), APPS],
  'limits.connections': [integer(1, 4_000_000), ALL],
  'limits.memoryBytes': [integer(4 * MiB, 2 * GiB), APPS],
  'limits.queue': [integer(1, 1_000_000), ALL],
  'limits.inFlight': [integer(1, 1_000_000), APPS],
  'limits.hops': [hops, APPS],
  'limits.subscriberBytes': [integer(64 * KiB, GiB), APPS],
  timeouts: [undefined, ALL],
  'timeouts.headMs': [duration, ALL],
  'timeouts.bodyMs': [duration, ALL],
  'timeouts.idleMs': [duration, ALL],
  'timeouts.writeMs': [duration, ALL],
  'timeouts.handlerMs': [duration, ALL],
  'timeouts.handshakeMs': [duration, ALL],
  'timeouts.stallMs': [stallMs, ALL],
  'timeouts.graceMs': [duration, ALL],
  tls: [tls, SERVERS],
  socket: [socket, SERVERS],
};

export function refusal(command: Command, what: string, reason: string): Error {
  return invalidOption(`The command ${command} does not take ${what}: ${reason}`);
}

/** Checks the options as a whole, or else the members of the option `parent`. */
export function checkOptions(options: unknown, command: Command, parent = ''): void {
  const rules: Record<string, Rule> = {};
  for (const [name, [check, { [command]: use }]] of Object.entries(OPTIONS)) {
    const [key, above = ''] = name.split('.').reverse();
    if (above !== parent) continue;
    if (use === true) rules[key] = check ?? ((members) => checkOptions(members, command, name));
    else if (isObject(options) && options[key] !== undefined) throw refusal(command, `the option ${name}`, use);
  }
  group(rules)(options, parent);
}

export const checkCloseOptions = group<{ graceMs: number }>({ graceMs: duration });
