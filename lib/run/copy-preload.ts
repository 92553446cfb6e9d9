// A copy beyond the first. Where the program listens, it gets a Unix socket that only the first copy's front knows.
// This is loaded ahead of what NODE_OPTIONS preloads, since an exporter of metrics listens from there.
import { rmSync } from 'node:fs';
import type { Endpoint } from '../bridge/run.js';
import { guardHandOvers } from './children.js';
import { type CopySpec, LIFELINE_FD, SPEC_VARIABLE } from './copies.js';
import type { Bind } from './listen.js';
import type { ListenArguments, NodeServer } from './node-internals.js';
import type { Program } from './options.js';
import { Places } from './places.js';
import { prepareCopy } from './program.js';
import { examine, type Listening, openPort, speaksHttp, takeOver } from './servers.js';
import { Watch } from './watch.js';

const LINK_BACKLOG = 4096;

/** For a port on which the first copy has yet to listen. */
function askedFor([address, port]: ListenArguments): Endpoint | undefined {
  if (!port || port < 0) return undefined;
  return { address: address ?? '::', family: address?.includes('.') ? 'IPv4' : 'IPv6', port };
}

function listen(places: Places, watch: Watch, server: NodeServer, args: ListenArguments, bind: Bind): void {
  const key = places.keyOf(args);
  const address = key === undefined ? undefined : (places.addressOf(key) ?? askedFor(args));
  // A free port that the first copy has not asked for is this copy's own business, as is a handle that it was given.
  if (key === undefined || server._handle || (!address && !args[1] && args[4] === undefined)) return bind(args);
  const verdict = speaksHttp(server) ? examine(server) : 'it is no HTTP server';
  // The front never finds a server that is not the loop's.
  const path = places.socketOf(key, watch.spec.workerId) + (typeof verdict === 'string' ? '-' : '');
  rmSync(path, { force: true });
  bind([path, -1, -1, LINK_BACKLOG], (handle) => {
    const open = (listening: Listening): ReturnType<typeof openPort> => openPort(listening, watch, true);
    if (typeof verdict !== 'string') takeOver(handle, { server, ...verdict }, open, () => {});
    if (address) handle.getsockname = (into) => (Object.assign(into, address), 0);
  });
  if (speaksHttp(server)) watch.start();
}

function prepare(spec: CopySpec): Program {
  delete process.env[SPEC_VARIABLE];
  if (spec.nodeOptions === undefined) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = spec.nodeOptions;
  const [places, watch] = [new Places(spec.folder), new Watch(spec)];
  watch.followFirstCopy(LIFELINE_FD, spec.folder);
  watch.followRoutes();
  guardHandOvers();
  prepareCopy(spec.program, spec.workerId, () => ({ listen: (...args) => listen(places, watch, ...args) }));
  return spec.program;
}

const given = process.env[SPEC_VARIABLE];
/** Undefined in the program's own threads, which preload this too. */
export const program = given === undefined ? undefined : prepare(JSON.parse(given) as CopySpec);
