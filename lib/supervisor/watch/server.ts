import { fileURLToPath } from 'node:url';
import { report } from '../../report.js';
import type { Server } from '../../types/server.js';
import { failureOf } from '../supervisor.js';
import { Watcher } from './watcher.js';

async function reload(server: Server, file: string): Promise<boolean> {
  try {
    await server.reload();
    report('reloaded, as %s has changed', file);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SERVER_CLOSED') return false;
    report('%s', failureOf('reload', error));
    return false;
  }
}

/** Starts a server whose workers add what they load to `list`, and reloads it whenever one of those files changes. */
export async function watched<Started extends Server>(
  url: string,
  start: (list: string) => Promise<Started>,
): Promise<Started> {
  const watcher = new Watcher(fileURLToPath(url), (file) =>
    starting.then(
      (server) => reload(server, file),
      () => false,
    ),
  );
  const starting = start(watcher.list);
  try {
    return (await starting).once('close', () => watcher.close());
  } catch (error) {
    watcher.close();
    throw error;
  }
}
