// Every option of serve(): its rule and its default.
import { checkCompress } from '../compress/options.js';
import { MODELS } from '../models/index.js';
import { checkSticky } from '../models/sticky.js';
import { checkBroker } from '../remote/options.js';
import { checkPatterns } from '../placement/pins.js';
import { duration, flag, group, integer, invalidOption, oneOf, rule, text } from '../rules.js';
import { MAX_HOPS } from '../stages/wire.js';
import { checkServerTls } from '../tls/options.js';
import type { AdminOptions, Limits, ServeOptions, SocketOptions, Timeouts } from '../types/options.js';
import { isIntegerIn, isObject } from '../values.js';
import { checkShared } from './dicts.js';

const KiB = 1024;
const MiB = 1024 * KiB;
const GiB = 1024 * MiB;

export const DEFAULT_LIMITS: Required<Limits> = {
  headerBytes: 32 * KiB,
  bodyBytes: 32 * MiB,
  frameBytes: 16 * MiB,
  connections: 100_000,
  memoryBytes: 256 * MiB,
  queue: 1024,
  inFlight: 32_768,
  hops: 64,
  subscriberBytes: 8 * MiB,
};

/** That of `idleMs` depends on the app. */
export const DEFAULT_TIMEOUTS = {
  headMs: 30_000,
  bodyMs: 30_000,
  writeMs: 60_000,
  handlerMs: 0,
  handshakeMs: 10_000,
  stallMs: 100,
  graceMs: 10_000,
};

export const checkOptions = group<ServeOptions>({
  app: rule('a path, a URL or an app', (app) =>
    typeof app === 'string' ? app !== '' : isObject(app) || app instanceof Function,
  ),
  model: oneOf(MODELS),
  workers: integer(1, 1024),
  offload: checkPatterns,
  inline: checkPatterns,
  sticky: checkSticky,
  host: text,
  port: integer(0, 65_535),
  path: text,
  data: (value, name) => {
    try {
      structuredClone(value);
    } catch {
      // V8's message quotes the source of a function, which may hold a secret.
      throw invalidOption(`The option ${name} cannot be copied to workers: it holds a function, a symbol or the like`);
    }
  },
  isolation: oneOf(['thread', 'process']),
  accept: oneOf(['listeners', 'acceptor']),
  pin: flag,
  admin: (value, name) => {
    group<AdminOptions>({ port: integer(0, 65_535), host: text })(value, name);
    if ((value as Partial<AdminOptions>).port === undefined) throw invalidOption(`The option ${name}.port is missing`);
  },
  cpuProf: (value, name) => (typeof value === 'string' ? text : flag)(value, name),
  watch: flag,
  schedule: flag,
  compress: checkCompress,
  proxyProtocol: flag,
  http2: flag,
  shared: checkShared,
  accessLog: rule('true, false or an object', (value) => typeof value === 'boolean' || isObject(value)),
  broker: checkBroker,
  limits: group<Limits>({
    headerBytes: integer(64, 64 * KiB),
    bodyBytes: integer(0, Number.MAX_SAFE_INTEGER),
    frameBytes: integer(1, GiB),
    connections: integer(1, 4_000_000),
    memoryBytes: integer(4 * MiB, 2 * GiB),
    queue: integer(1, 1_000_000),
    inFlight: integer(1, 1_000_000),
    hops: integer(1, MAX_HOPS),
    subscriberBytes: integer(64 * KiB, GiB),
  }),
  timeouts: group<Timeouts>({
    headMs: duration,
    bodyMs: duration,
    idleMs: duration,
    writeMs: duration,
    handlerMs: duration,
    handshakeMs: duration,
    stallMs: rule('0, or a whole number from 10 on', (ms) => ms === 0 || isIntegerIn(ms, 10, 2 ** 31 - 1)),
    graceMs: duration,
  }),
  tls: checkServerTls,
  socket: group<SocketOptions>({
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
  }),
});

export const checkCloseOptions = group<{ graceMs: number }>({ graceMs: duration });
