// The entry of a supervised program's first copy.
import { requireQuickly } from '../../quick-require.js';
requireQuickly(module);
import type Cluster from 'node:cluster';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { host } from '../../bridge/host.js';
import { processes } from '../../bridge/processes.js';
import { awaitMessage } from '../../ipc-channel.js';
import { PARENT_WATCH_FD } from '../../supervisor/process/child.js';
import { Sources } from '../../supervisor/sources.js';
import type * as OldModules from '../../worker/old-modules.js';
import { runEntry } from '../entry.js';
import { FirstCopy } from '../first-copy.js';
import { prepareCopy } from '../program.js';
import { FIRST_COPY_FDS, type ReleaseStart } from './messages.js';
import { SupervisedFirst } from './supervised-first.js';

async function main(): Promise<void> {
  processes.watchParent(PARENT_WATCH_FD);
  const start = awaitMessage<ReleaseStart>(FIRST_COPY_FDS.messages);
  const { program } = start;
  if (program.watchList) processes.removeWithParent(dirname(program.watchList));
  const fds = start.fds.map(() => processes.takeDescriptor());
  const saved = start.hasSources ? fds.shift() : undefined;
  const sources = saved === undefined ? new Sources(pathToFileURL(program.script).href) : Sources.load(saved);
  if (saved !== undefined) host.close(saved);
  program.script = fileURLToPath(sources.app);
  const oldModules = sources.changed();
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- seldom needed, and then at once
  if (oldModules) (require('../../worker/old-modules.js') as typeof OldModules).useOldModules(oldModules);
  Sources.inherited = oldModules;
  const first = new FirstCopy(program, program.options, start.restarts);
  const [counters] = fds.splice(start.ports.length, Number(start.managed));
  await first.prepare({ counters, connect: (server) => supervised.loopOf(server) });
  const savesCode = program.options.supervise && saved === undefined;
  const supervised: SupervisedFirst = new SupervisedFirst(first, { ...start, fds }, savesCode ? sources : undefined);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the program has loaded it by then
  const onWorker = (): void => first.followWorkers(require('node:cluster') as typeof Cluster);
  prepareCopy(program, 0, () => supervised, onWorker);
  process.nextTick(runEntry, program);
}

void main();
