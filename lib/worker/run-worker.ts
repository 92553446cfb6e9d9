// The life of a thread or a process that exists to run an app.
import { setTimeout as sleep } from 'node:timers/promises';
import type { BusDescriptors } from '../bridge/bus.js';
import { processes } from '../bridge/processes.js';
import { packError } from '../errors.js';
import { closeLoggers } from '../io/logger.js';
import { attachDicts, dictsAmong } from '../io/shared-dict.js';
import { attachMetrics } from '../monitoring/metrics/place.js';
import { addCheckpoints } from '../monitoring/checkpoints.js';
import { startProfile } from '../monitoring/profile.js';
import { Hub } from '../messaging/topics/hub.js';
import { type FromWorker, reportsStalls, type ToWorker, type WorkerSpec } from '../runtime/messages.js';
import { outputDrained, takeOverOutput } from '../runtime/output.js';
import { isObject } from '../values.js';
import { AppWorker, type WorkerEvents } from './app-worker.js';
import { listModules } from './list-modules.js';
import { loadApp } from './load-app.js';
import type * as OldModules from './old-modules.js';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- at the first import(), Node saves fs.readFileSync
const oldModules = (): typeof OldModules => require('./old-modules.js') as typeof OldModules;

/** What the entry of the thread or process provides. */
interface Entry {
  post(message: FromWorker): void;
  /** The worker is not ready before this. */
  prepared?: Promise<unknown>;
  /** It does not exit before this. */
  finish?(): Promise<unknown>;
}

/** Node's names for requests that wait for a peer, and not for libuv's pool. */
const SOCKET_REQUEST = /(Connect|Write|Shutdown)Wrap$/;

/** An addon whose work on the pool ends after its thread has may abort the process, as bcrypt does. */
async function poolWorkDone(): Promise<void> {
  const onSockets = (): number => process.getActiveResourcesInfo().filter((name) => SOCKET_REQUEST.test(name)).length;
  while (processes.pendingRequests() > onSockets()) await sleep(1);
}

/** Returns the function for the supervisor's messages, which resolves once a message has been acted on. */
export function runWorker(
  spec: WorkerSpec,
  isolation: 'thread' | 'process',
  entry: Entry,
): (message: ToWorker) => Promise<void> {
  takeOverOutput();
  const writeProfile = startProfile(spec);
  if (reportsStalls(spec)) addCheckpoints();

  const die = (error: unknown): never => {
    entry.post({ type: 'failed', error: packError(error) });
    process.exit(1);
  };
  // The supervisor reports the error. A standing listener would hide from libraries that the app has none.
  process.on('uncaughtExceptionMonitor', () => {
    const handled = process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback();
    if (!handled) process.once('uncaughtException', die);
  });

  /** The app's own timers and sockets do not keep the worker. */
  async function exit(): Promise<void> {
    writeProfile();
    const flush = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));
    // The app's listener for a signal may exit, and a slow reader should have the output so far.
    if (isolation === 'process') await outputDrained();
    await entry.finish?.();
    await closeLoggers();
    await Promise.all([flush(process.stdout), flush(process.stderr)]);
    // What a thread has written outlasts it.
    if (isolation === 'process') await outputDrained();
    await poolWorkDone();
    process.exit(0);
  }

  async function create(): Promise<Pick<AppWorker, 'receive'>> {
    attachDicts(dictsAmong(spec.descriptors.named), isolation);
    attachMetrics(spec.descriptors.named.metrics, spec.block);
    if (spec.oldModules) oldModules().useOldModules(spec.oldModules);
    if (spec.watchList) (await import('./track-loads.js')).trackLoads(spec.watchList);
    Hub.install(spec.descriptors.named as BusDescriptors, spec.limits.subscriberBytes);
    const modules = spec.listsModules ? listModules() : undefined;
    const post = (message: FromWorker): void => {
      if (modules && message.type === 'ready') entry.post({ type: 'modules', list: modules() });
      entry.post(message);
    };
    const events: WorkerEvents = { post, end: () => void exit() };
    if (spec.relay) {
      // The command passes it to every worker, and this one has no app to hear it.
      process.on('SIGUSR2', () => {});
      const [{ RelayWorker }] = await Promise.all([import('./relay-worker.js'), entry.prepared]);
      return RelayWorker.create(spec, spec.relay, events);
    }
    const [app] = await Promise.all([loadApp(spec.app), entry.prepared]);
    // `init` may take long, and a deployment may change the files meanwhile.
    if (modules && isObject(app) && app.init) entry.post({ type: 'modules', list: modules(false) });
    return AppWorker.create(spec, app, events);
  }

  const created = create().catch(die);
  return (message) => created.then((worker) => worker.receive(message)).catch(die);
}
