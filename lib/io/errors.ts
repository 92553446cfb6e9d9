import { getSystemErrorName } from 'node:util';
import type { Endpoint } from '../bridge/host.js';
import { type Link, TLS_FAILED } from '../bridge/io-link.js';
import { tlsError } from '../runtime/tls/client.js';

function placeOf(endpoint: Endpoint): string {
  return 'path' in endpoint ? endpoint.path : `${endpoint.host}:${endpoint.port}`;
}

/** Shaped as node:net's. */
export function socketError(syscall: string, errno: number, endpoint: Endpoint): Error {
  const code = getSystemErrorName(errno);
  return Object.assign(new Error(`${syscall} ${code} ${placeOf(endpoint)}`), { code, errno, syscall });
}

/** Like `socketError`, for a link that may run over TLS. */
export function linkError(link: Link, syscall: string, errno: number, endpoint: Endpoint): Error {
  const outcome = errno === TLS_FAILED ? link.tlsOutcome() : undefined;
  return outcome ? tlsError(outcome, placeOf(endpoint)) : socketError(syscall, errno, endpoint);
}
