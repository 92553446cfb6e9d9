// The keys that seal session tickets. native/codec/tls/ticket_keys.h says why and how they change.
import { createHash, randomBytes } from 'node:crypto';
import type { TicketKeys } from '../../bridge/tls.js';

const SECRET_BYTES = 64;
/** As long as OpenSSL honours a ticket. */
const PERIOD_MS = 2 * 60 * 60 * 1000;

/** A copy that is kept for later workers must not stay at the first secret, from which all the others follow. */
function keepRenewing(kept: WeakRef<TicketKeys>): void {
  const keys = kept.deref();
  if (!keys) return;
  for (; Date.now() >= keys.untilMs; keys.untilMs += keys.periodMs) {
    keys.secret.set(createHash('sha512').update(keys.secret).digest());
  }
  setTimeout(keepRenewing, Math.min(keys.untilMs - Date.now(), keys.periodMs), kept).unref();
}

export function newTicketKeys(periodMs = PERIOD_MS): TicketKeys {
  const keys = { secret: randomBytes(SECRET_BYTES), untilMs: Date.now() + periodMs, periodMs };
  keepRenewing(new WeakRef(keys));
  return keys;
}
