// `pentaloop run`: this process becomes the program's first copy. Little is loaded before the program is.
import { subscribe } from 'node:diagnostics_channel';
import { addCheckpoints } from '../monitoring/checkpoints.js';
import type * as Profile from '../monitoring/profile.js';
import { report } from '../report.js';
import type * as Track from '../worker/track-loads.js';
import { runEntry } from './entry.js';
import type * as FirstCopy from './first-copy.js';
import { type Bind, interceptListen } from '../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import type { Program } from './options.js';
import { noteSecureContexts } from '../node-http/secure-contexts.js';

export interface Copy {
  listen(server: NodeServer, args: ListenArguments, bind: Bind): void;
}

/* eslint-disable @typescript-eslint/no-require-imports -- each is loaded when it is needed, and at once */
const profile = (): typeof Profile => require('../monitoring/profile.js') as typeof Profile;
const firstCopy = (): typeof FirstCopy => require('./first-copy.js') as typeof FirstCopy;
const track = (): typeof Track => require('../worker/track-loads.js') as typeof Track;
/* eslint-enable */

function noteCluster(): void {
  let said = false;
  // node:cluster is loaded only once the program starts a process.
  const onChild = (): void =>
    void import('node:cluster').then(({ default: cluster }) => {
      if (said || Object.keys(cluster.workers ?? {}).length === 0) return;
      said = true;
      report('Node itself serves the workers of node:cluster. Start the program without it, and give run --workers');
    });
  subscribe('child_process', onChild);
}

/** What every copy does. `copy` is asked for when the program first listens. */
export function prepareCopy(program: Program, workerId: number, copy: () => Copy): void {
  process.env.PENTALOOP_WORKER_ID = String(workerId);
  if (program.stallMs > 0) addCheckpoints();
  const { profileDir } = program;
  if (profileDir !== undefined) profile().startProfile({ profileDir, context: { workerId, stage: undefined } });
  if (program.watchList !== undefined) track().trackLoads(program.watchList);
  noteCluster();
  noteSecureContexts();
  interceptListen((server, args, bind) => copy().listen(server, args, bind));
}

/** Resolves as the program starts. How the process ends is the program's affair. */
export async function runProgram(program: Program): Promise<void> {
  const { options } = program;
  let copy: FirstCopy.FirstCopy | undefined;
  const first = (): FirstCopy.FirstCopy => (copy ??= new (firstCopy().FirstCopy)(program, options));
  // Options are checked, and probes answered, before a program that may take long to load.
  if (Object.keys(options).length > 0) await first().prepare();
  prepareCopy(program, 0, first);
  // What the program throws is then uncaught, as under `node`.
  process.nextTick(runEntry, program);
}
