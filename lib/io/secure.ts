import type { Endpoint } from '../bridge/host.js';
import { AGAIN, type Link } from '../bridge/io-link.js';
import type { ClientTls } from '../runtime/tls/client.js';
import { dial } from './dial.js';
import { linkError } from './errors.js';
import { Limit } from './limit.js';

/** The kernel gives up connecting by itself, but nothing else would end a handshake that the caller does not limit. */
const HANDSHAKE_MS = 30_000;

function shake(link: Link, target: Endpoint, limits: (Limit | undefined)[]): Promise<void> {
  return new Promise((resolve, reject) => {
    for (const limit of limits) {
      if (limit?.error) return reject(limit.error);
      if (limit) limit.onExpiry = reject;
    }
    link.onReady = () => {
      const status = link.shake();
      if (status === 0) resolve();
      else if (status !== AGAIN) reject(linkError(link, 'handshake', status, target));
    };
    link.setAwaited(true);
    link.onReady();
  });
}

/** Connects, and with `tls` shakes hands too. */
export async function openLink(target: Endpoint, tls: ClientTls | undefined, limit: Limit | undefined): Promise<Link> {
  const link = await dial(target, limit);
  if (!tls) return link;
  const own = Limit.of('the TLS handshake', undefined, HANDSHAKE_MS);
  try {
    link.startTls(tls.context, tls.host);
    await shake(link, target, [limit, own]);
    link.setAwaited(false);
    return link;
  } catch (error) {
    link.close();
    throw error;
  } finally {
    own?.clear();
    if (limit) limit.onExpiry = undefined;
  }
}
