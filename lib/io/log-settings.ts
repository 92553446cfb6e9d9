import { resolve } from 'node:path';
import type { LogSettings } from '../bridge/io.js';
import type { LoggerOptions } from '../types/io.js';
import {
  ADDRESS_KEYS,
  checkAddress,
  checkInteger,
  checkKeys,
  checkMs,
  checkName,
  invalid,
  MAX_BYTES,
} from './checks.js';

const LOG_KEYS = [...ADDRESS_KEYS, 'protocol', 'file', 'flushBytes', 'flushMs', 'maxBytes'];

function destinationOf(options: LoggerOptions, prefix: string): Pick<LogSettings, 'kind' | 'name' | 'port'> {
  const { host, port, path, protocol, file } = options;
  if (protocol !== undefined && (port === undefined || (protocol !== 'tcp' && protocol !== 'udp'))) {
    throw invalid(`${prefix}protocol`, "'tcp' or 'udp', beside a port", protocol);
  }
  if ((host ?? port ?? path) === undefined) {
    if (file === undefined) return { kind: 'stdout', name: '', port: 0 };
    return { kind: 'file', name: resolve(checkName(`${prefix}file`, file)), port: 0 };
  }
  if (file !== undefined) throw invalid(`${prefix}file`, 'left out beside a host, a port or a path', file);
  const address = checkAddress(options, prefix);
  if ('path' in address) return { kind: 'unix', name: address.path, port: 0 };
  return { kind: protocol ?? 'tcp', name: address.host, port: address.port };
}

/** Checks the options of a logger, or of the server's option `owner`, and fills in the defaults. */
export function logSettingsOf(options: LoggerOptions, owner?: string): LogSettings {
  checkKeys(owner ?? 'createLogger', options, LOG_KEYS);
  const prefix = owner ? `${owner}.` : '';
  const maxBytes = checkInteger(`${prefix}maxBytes`, options.maxBytes ?? 4 * 1024 * 1024, 1, MAX_BYTES);
  const flushBytes = checkInteger(`${prefix}flushBytes`, options.flushBytes ?? 16 * 1024, 0, MAX_BYTES);
  return {
    ...destinationOf(options, prefix),
    option: `the option ${prefix}file`,
    // One half fills while the other is sent.
    flushBytes: Math.min(flushBytes, Math.ceil(maxBytes / 2)),
    flushMs: checkMs(`${prefix}flushMs`, options.flushMs ?? 100),
    maxBytes,
  };
}
