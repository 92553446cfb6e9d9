// The defaults of node:tls, which Node's flags set and a program may change, and what they ask of OpenSSL.
import type * as Crypto from 'node:crypto';
import type * as Tls from 'node:tls';
import type { TlsPolicy } from '../../bridge/tls.js';
import { invalidOption } from '../../rules.js';

export interface TlsDefaults {
  ciphers: string;
  ecdhCurve: string;
  minVersion: string;
  maxVersion: string;
}

/** Their numbers in the protocol. */
const VERSIONS = { TLSv1: 0x301, 'TLSv1.1': 0x302, 'TLSv1.2': 0x303, 'TLSv1.3': 0x304 };
export const TLS_1_2 = VERSIONS['TLSv1.2'];

/* eslint-disable @typescript-eslint/no-require-imports -- loading them would slow every worker's start */
const nodeTls = (): typeof Tls => require('node:tls') as typeof Tls;
const nodeCrypto = (): typeof Crypto => require('node:crypto') as typeof Crypto;
/* eslint-enable */

/** As they are now, on this thread. */
export function currentDefaults(): TlsDefaults {
  const tls = nodeTls();
  return {
    ciphers: tls.DEFAULT_CIPHERS,
    ecdhCurve: tls.DEFAULT_ECDH_CURVE || 'auto',
    minVersion: tls.DEFAULT_MIN_VERSION,
    maxVersion: tls.DEFAULT_MAX_VERSION,
  };
}

/** Undefined if nothing on this thread has loaded node:tls, and so nothing has changed them. */
export function defaultsIfLoaded(): TlsDefaults | undefined {
  const { moduleLoadList } = process as { moduleLoadList?: string[] };
  return moduleLoadList?.includes('NativeModule tls') === false ? undefined : currentDefaults();
}

/** Each thread has its own node:tls. What either the app or the program that serves it has narrowed holds. */
export function mergeDefaults(server: TlsDefaults, app: TlsDefaults = server): TlsDefaults {
  return {
    ciphers: app.ciphers === nodeCrypto().constants.defaultCipherList ? server.ciphers : app.ciphers,
    ecdhCurve: app.ecdhCurve === 'auto' ? server.ecdhCurve : app.ecdhCurve,
    minVersion: versionOf(app.minVersion) > versionOf(server.minVersion) ? app.minVersion : server.minVersion,
    maxVersion: versionOf(app.maxVersion) < versionOf(server.maxVersion) ? app.maxVersion : server.maxVersion,
  };
}

export function versionOf(name: string): number {
  if (Object.hasOwn(VERSIONS, name)) return VERSIONS[name as keyof typeof VERSIONS];
  throw invalidOption(`A default of node:tls is ${JSON.stringify(name)}, which is no version of TLS`);
}

/** What Node makes of them, except that nothing before TLS 1.2 is spoken. The option `minVersion` beats its default. */
export function policyOf(defaults: TlsDefaults, minVersion = defaults.minVersion): TlsPolicy {
  const names = defaults.ciphers.split(':').filter(Boolean);
  const isSuite = (name: string): boolean => /^!?TLS_/.test(name);
  const ciphers = names.filter((name) => !isSuite(name)).join(':');
  const oldest = Math.max(versionOf(minVersion), ciphers ? TLS_1_2 : VERSIONS['TLSv1.3']);
  const newest = versionOf(defaults.maxVersion);
  if (names.length === 0 || oldest > newest) {
    throw invalidOption('The defaults of node:tls, with the option tls.minVersion, leave neither TLS 1.2 nor TLS 1.3');
  }
  return {
    minVersion: oldest,
    maxVersion: newest,
    ciphers,
    suites: names.filter(isSuite).join(':'),
    groups: defaults.ecdhCurve === 'auto' ? '' : defaults.ecdhCurve,
    prefersOwnOrder: false,
  };
}
