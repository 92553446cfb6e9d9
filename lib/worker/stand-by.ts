import { fileURLToPath } from 'node:url';
import type { Ahead } from '../runtime/messages.js';
import { withTypeScript } from './typescript.js';

/** What a spare worker does before it is needed. */
export async function standBy({ app, watchList }: Ahead): Promise<void> {
  (await import('./track-loads.js')).trackLoads(watchList);
  await withTypeScript(fileURLToPath(app), async () => {});
}
