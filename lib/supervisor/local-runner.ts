import { packError } from '../errors.js';
import { removeProbe } from '../monitoring/probe.js';
import { startProfile } from '../monitoring/profile.js';
import type * as Loaded from '../worker/app-worker.js';
import type { StartRunner } from './runner.js';

/** Runs an app that was given directly, on the calling thread. */
export function localRunner(app: unknown): StartRunner {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- otherwise a supervisor needs none of a worker's code
  const { AppWorker } = require('../worker/app-worker.js') as typeof Loaded;
  return (spec, events) => {
    let ended = false;
    const writeProfile = startProfile(spec);
    const end = (): void => {
      writeProfile();
      if (ended) return;
      ended = true;
      removeProbe(spec.descriptors.counters);
      setImmediate(() => events.onExit('ended'));
    };
    const created = AppWorker.create(spec, app, { post: (message) => events.onMessage(message), end });
    const terminate = (): void => void created.then((worker) => worker.abandon(), end).then(end);
    const fail = (error: unknown): void => {
      events.onMessage({ type: 'failed', error: packError(error) });
      terminate();
    };
    created.catch(fail);
    return {
      pid: process.pid,
      send: (message) => void created.then((worker) => worker.receive(message)).catch(fail),
      terminate,
    };
  };
}
