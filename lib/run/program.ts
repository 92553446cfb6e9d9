// `pentaloop run`: this process becomes the program's first copy. Little is loaded before the program is.
import type Cluster from 'node:cluster';
import { executionAsyncResource } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import { addCheckpoints } from '../monitoring/checkpoints.js';
import type * as Profile from '../monitoring/profile.js';
import { report } from '../report.js';
// Before the program can replace them.
import '../timers.js';
import type * as Track from '../worker/track-loads.js';
import type * as InCluster from './cluster.js';
import { runEntry } from './entry.js';
import type * as FirstCopy from './first-copy.js';
import { type Bind, interceptListen } from '../node-http/listen.js';
import type { ListenArguments, NodeServer } from '../node-http/node-internals.js';
import type { Program, RunOptions } from './options.js';
import type * as Started from './started-process.js';
import { noteSecureContexts } from '../node-http/secure-contexts.js';

export interface Copy {
  listen(server: NodeServer, args: ListenArguments, bind: Bind): void;
}

interface Spawner {
  spawn(terms: { envPairs?: string[] }): unknown;
}

/* eslint-disable @typescript-eslint/no-require-imports -- each is loaded when it is needed, and at once */
const profile = (): typeof Profile => require('../monitoring/profile.js') as typeof Profile;
const firstCopy = (): typeof FirstCopy => require('./first-copy.js') as typeof FirstCopy;
const startedProcess = (): typeof Started => require('./started-process.js') as typeof Started;
const cluster = (): typeof Cluster => require('node:cluster') as typeof Cluster;
const inCluster = (): typeof InCluster => require('./cluster.js') as typeof InCluster;
const track = (): typeof Track => require('../worker/track-loads.js') as typeof Track;
/* eslint-enable */

/** `onWorker` hears when the program first forks a worker of node:cluster. */
function followCluster(program: Program, onWorker: () => void): void {
  let given: { options: RunOptions | undefined } | undefined;
  const forWorkers = (): RunOptions | undefined => {
    const refusal = inCluster().refusalOf(program.options);
    if (refusal) return void report('Node itself serves the workers of node:cluster, because %s', refusal);
    // A supervisor looks after the primary, and keeps the admin port for it.
    const admin = program.supervised ? undefined : program.options.admin;
    const options = { ...program.options, supervise: undefined, watch: undefined, admin };
    onWorker();
    return options;
  };
  subscribe('child_process', (message) => {
    const child = (message as { process: Spawner }).process;
    child.spawn = (terms) => {
      delete (child as Partial<Spawner>).spawn;
      const isWorker = terms.envPairs?.some((pair) => pair.startsWith('NODE_UNIQUE_ID='));
      const options = isWorker && (given ??= { options: forWorkers() }).options;
      return child.spawn(options ? { ...terms, envPairs: inCluster().withOptions(terms.envPairs, options) } : terms);
    };
  });
}

/**
 * A full collection while no tick waits frees the hidden classes of Node's tick objects. V8 then gives up on that literal
 * for good, and each nextTick() costs several times as much. One tick that is kept alive keeps them.
 */
function keepTicksQuick(): void {
  process.nextTick(() => keptTicks.push(executionAsyncResource()));
}

const keptTicks: object[] = [];

/** What every copy does. `copy` is asked for when the program first listens. */
export function prepareCopy(program: Program, workerId: number, copy: () => Copy, onWorker = (): void => {}): void {
  process.env.PENTALOOP_WORKER_ID = String(workerId);
  if (program.stallMs > 0) addCheckpoints();
  const { profileDir, clusterId } = program;
  if (profileDir !== undefined) profile().startProfile({ profileDir, context: { workerId, stage: undefined } });
  if (program.watchList !== undefined) track().trackLoads(program.watchList);
  if (workerId > 0 && clusterId !== undefined) inCluster().poseAsWorker(clusterId);
  if (workerId === 0) followCluster(program, onWorker);
  keepTicksQuick();
  noteSecureContexts();
  interceptListen((server, args, bind) => copy().listen(server, args, bind));
}

/** Resolves as the program starts. How the process ends is the program's affair. */
export async function runProgram(program: Program): Promise<void> {
  const { options, standIn } = program;
  program.clusterId = process.send && cluster().worker?.id;
  const { NOTIFY_SOCKET, LISTEN_FDS } = process.env;
  const isPlain = Object.keys(options).length === 0 && !(standIn ?? program.clusterId ?? NOTIFY_SOCKET ?? LISTEN_FDS);
  let first: FirstCopy.FirstCopy | undefined;
  const started = isPlain ? undefined : new (startedProcess().StartedProcess)(program);
  // Options are checked, and probes answered, before a program that may take long to load.
  await started?.prepare();
  const plain = (): FirstCopy.FirstCopy => (first ??= new (firstCopy().FirstCopy)(program, options));
  const onWorker = (): void => (started ? started.leaveToWorkers() : plain().followWorkers(cluster()));
  prepareCopy(program, 0, () => started ?? plain(), onWorker);
  // What the program throws is then uncaught, as under `node`.
  process.nextTick(runEntry, program);
}
