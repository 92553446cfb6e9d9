// A copy beyond the first. Where the program listens, it gets a Unix socket that only the first copy's front knows.
import { rmSync } from 'node:fs';
import type { Endpoint } from '../bridge/run.js';
import { guardHandOvers } from './children.js';
import { type CopySpec, LIFELINE_FD, SPEC_VARIABLE } from './copies.js';
import type { Bind } from './listen.js';
import type { ListenArguments, NodeServer } from './node-internals.js';
import { Places } from './places.js';
import { startCopy } from './program.js';
import { examine, type Listening, openPort, speaksHttp, takeOver } from './servers.js';
import { Watch } from './watch.js';

const LINK_BACKLOG = 4096;

const spec = JSON.parse(process.env[SPEC_VARIABLE] as string) as CopySpec;
delete process.env[SPEC_VARIABLE];
const places = new Places(spec.folder);
const watch = new Watch(spec);

/** For a port on which the first copy has yet to listen. */
function askedFor([address, port]: ListenArguments): Endpoint | undefined {
  if (!port || port < 0) return undefined;
  return { address: address ?? '::', family: address?.includes('.') ? 'IPv4' : 'IPv6', port };
}

function listen(server: NodeServer, args: ListenArguments, bind: Bind): void {
  const key = places.keyOf(args);
  const address = key === undefined ? undefined : (places.addressOf(key) ?? askedFor(args));
  // A free port that the first copy has not asked for is this copy's own business, as is a handle that it was given.
  if (key === undefined || server._handle || (!address && !args[1] && args[4] === undefined)) return bind(args);
  const verdict = speaksHttp(server) ? examine(server) : 'it is no HTTP server';
  // The front never finds a server that is not the loop's.
  const path = places.socketOf(key, spec.workerId) + (typeof verdict === 'string' ? '-' : '');
  rmSync(path, { force: true });
  bind([path, -1, -1, LINK_BACKLOG], (handle) => {
    const open = (listening: Listening): ReturnType<typeof openPort> => openPort(listening, watch, true);
    if (typeof verdict !== 'string') takeOver(handle, { server, ...verdict }, open, () => {});
    if (address) handle.getsockname = (into) => (Object.assign(into, address), 0);
  });
  if (speaksHttp(server)) watch.start();
}

watch.followFirstCopy(LIFELINE_FD, spec.folder);
guardHandOvers();
startCopy(spec.program, spec.workerId, () => ({ listen }));
