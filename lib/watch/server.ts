import { fileURLToPath } from 'node:url';
import type { Server } from '../types/server.js';
import { Watcher } from './watcher.js';

async function reload(server: Server, file: string): Promise<boolean> {
  try {
    await server.reload();
    console.error('pentaloop: reloaded, as %s has changed', file);
    return true;
  } catch (error) {
    const { code, stack, message } = error as NodeJS.ErrnoException;
    if (code === 'ERR_SERVER_CLOSED') return false;
    console.error('pentaloop: the reload failed, and the old code keeps serving: %s', stack ?? message);
    return false;
  }
}

/** Starts a server whose workers add what they load to `list`, and reloads it whenever one of those files changes. */
export async function watched(url: string, start: (list: string) => Promise<Server>): Promise<Server> {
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
