import type { Endpoint } from '../bridge/host.js';
import { AGAIN, type Link, TLS_FAILED } from '../bridge/io-link.js';
import { type ClientTls, tlsError } from '../tls/client.js';
import { dial, placeOf, socketError } from './dial.js';
import { Limit } from './limit.js';

/** The kernel gives up connecting by itself, but nothing else would end a handshake that the caller does not limit. */
const HANDSHAKE_MS = 30_000;

/** Like `socketError`, for a link that may run over TLS. */
export function linkError(link: Link, syscall: string, errno: number, endpoint: Endpoint): Error {
  const outcome = errno === TLS_FAILED ? link.tlsOutcome() : undefined;
  return outcome ? tlsError(outcome, placeOf(endpoint)) : socketError(syscall, errno, endpoint);
}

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
