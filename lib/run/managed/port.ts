// A copy's end of managed mode: it takes one server's requests from the loop, as a worker of `serve` does.
import type { ChannelEnd } from '../../bridge/engine.js';
import type * as Compress from '../../http/compress/compression.js';
import { compressSettings } from '../../http/compress/options.js';
import { Switch } from '../../http/exchange.js';
import { TAKEN } from '../../http/reply.js';
import { Router } from '../../http/router.js';
import { HttpService } from '../../http/service.js';
import { prepareTcp } from '../../messaging/tcp/framing.js';
import { TcpService } from '../../messaging/tcp/service.js';
import type { Target } from '../../node-http/announce.js';
import { rawHandlers } from '../../node-http/managed/raw-socket.js';
import { ManagedServer } from '../../node-http/managed/server.js';
import { DEFAULT_LIMITS } from '../../rules.js';
import { Stages } from '../../stages/stages.js';
import type { App, Handler, Reply } from '../../types/app.js';
import { joinLoop } from '../../worker/join-loop.js';
import type { RunOptions } from '../options.js';
import { intakeOf } from '../servers.js';
import type { Watch } from '../watch.js';

/** How a copy gets a server's requests, and the options that it has a part in. */
export interface ChannelSource {
  channel: ChannelEnd;
  options: Pick<RunOptions, 'compress' | 'sticky' | 'proxyProtocol' | 'limits' | 'timeouts'>;
}

/** Outside the batch, which has to go on if the program survives it. */
function throwUncaught(error: unknown): void {
  process.nextTick(() => {
    throw error;
  });
}

const HANG_UP = new Switch((exchange) => exchange.hangUp()) as unknown as Reply;

function noFiles(): never {
  throw new Error('A program has no routes that send files');
}

function compressionOf({ compress, sticky }: ChannelSource['options']): Compress.Compression | undefined {
  const settings = compressSettings(compress, sticky);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it loads node:zlib
  return settings && new (require('../../http/compress/compression.js') as typeof Compress).Compression(settings);
}

export interface PortEvents {
  /** One more, or one fewer, of its sockets keeps the process alive. */
  countActive?(change: number): void;
  /** The loop has nothing more for it. */
  onEnd?(): void;
}

/** The descriptors stay the caller's. It does not keep the process alive. */
export function openManagedPort(
  target: Target,
  { channel, options }: ChannelSource,
  watch: Watch,
  events: PortEvents = {},
): void {
  const { counters, block, table } = watch;
  const { port, executor } = joinLoop(counters, block, table.cell(block, 'beat'), channel, () => {
    port.close();
    executor.link.abortAll();
    events.onEnd?.();
  });
  port.unref();
  const server = new ManagedServer(target, {
    addressesAsLoop: options.proxyProtocol === true,
    loopContinues: false,
    onThrown: throwUncaught,
    countActive: events.countActive,
  });
  // Node tells clients of it.
  if (options.timeouts?.idleMs !== undefined) target.server.keepAliveTimeout = options.timeouts.idleMs;
  target.server.maxHeaderSize ||= options.limits?.headerBytes;
  const http: Handler = (request) => {
    const thrown = server.serve(request, true)?.relay.thrown;
    if (thrown) throwUncaught(thrown.error);
    return TAKEN as unknown as Reply;
  };
  const guard: App['before'] = (request) => (server.refuses(request) ? HANG_UP : undefined);
  const app = {
    http,
    get before(): App['before'] {
      return target.server.blockList && guard;
    },
  };
  const stages = new Stages({}, DEFAULT_LIMITS, undefined);
  const raw = rawHandlers(server);
  ManagedServer.receive(executor, server);
  new HttpService(app, new Router({}, false), stages, noFiles, executor, compressionOf(options));
  new TcpService(raw, prepareTcp(raw), stages, DEFAULT_LIMITS.frameBytes, executor);
  intakeOf(target.server).letGoOfIdle = () => server.letGoOfIdle();
}
