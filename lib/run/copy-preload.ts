// The start of a copy beyond the first. It is loaded ahead of what NODE_OPTIONS preloads, since an exporter of metrics
// listens from there.
import { requireQuickly } from '../quick-require.js';
requireQuickly(module);
import { processes } from '../bridge/processes.js';
import { awaitMessage } from '../ipc-channel.js';
import type * as OldModules from '../worker/old-modules.js';
import { guardHandOvers } from '../node-http/children.js';
import { IPC_FD, PARENT_WATCH_FD } from '../supervisor/process/child.js';
import { COPY_VARIABLE, type CopyStart, type ToCopy } from './copy-messages.js';
import { startAsCopy } from './once/copy-start.js';
import type { Program } from './options.js';
import { OtherCopy, withDescriptors } from './other-copy.js';
import { type Copy, prepareCopy } from './program.js';
import type * as Supervised from './supervise/supervised-copy.js';
import { Watch } from './watch.js';

function underSupervisor(copy: OtherCopy, watch: Watch): Copy {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only for a supervised program
  const supervised = new (require('./supervise/supervised-copy.js') as typeof Supervised).SupervisedCopy(copy, watch);
  copy.onLack = () => supervised.sayReady();
  return supervised;
}

function prepare(nodeOptions: string | null): Program {
  delete process.env[COPY_VARIABLE];
  if (nodeOptions === null) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = nodeOptions;
  const start = awaitMessage<CopyStart>(IPC_FD);
  processes.watchParent(PARENT_WATCH_FD);
  const { spec, oldModules, hasParent } = withDescriptors(start) as CopyStart;
  const known: ToCopy[] = [];
  for (let next; (next = awaitMessage<ToCopy>(IPC_FD)).type !== 'run';) known.push(withDescriptors(next));
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- seldom needed, and then at once
  if (oldModules) (require('../worker/old-modules.js') as typeof OldModules).useOldModules(oldModules);
  const watch = new Watch(spec);
  watch.followRoutes();
  guardHandOvers();
  const copy = new OtherCopy(watch, startAsCopy(spec.program, spec.workerId), hasParent);
  for (const message of known) copy.onMessage(message);
  const listener = spec.program.supervised ? underSupervisor(copy, watch) : copy;
  prepareCopy(spec.program, spec.workerId, () => listener);
  return spec.program;
}

const given = process.env[COPY_VARIABLE];
/** Undefined in the program's own threads, which preload this too. */
export const program = given === undefined ? undefined : prepare(JSON.parse(given) as string | null);
