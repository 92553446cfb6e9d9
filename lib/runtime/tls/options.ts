// The rules for the option tls, of serve() and of connect().
import { resolve } from 'node:path';
import { flag, group, invalidOption, oneOf, type Rule, rule, secret, text } from '../../rules.js';
import type { ClientTlsOptions, TlsIdentity, TlsOptions } from '../../types/tls.js';
import { isObject } from '../../values.js';

const HOST = /^(\*\.)?[\w-]+(\.[\w-]+)*$/;

const isText = (value: unknown): boolean => typeof value === 'string' || ArrayBuffer.isView(value);
const isKey = (value: unknown): boolean =>
  isText(value) || (isObject(value) && isText(value.pem) && typeof (value.passphrase ?? '') === 'string');
const isProtocol = (name: unknown): boolean => typeof name === 'string' && /^[ -~]{1,255}$/.test(name);

const pem = secret('PEM, as a string or bytes', (value) => [value].flat().every(isText));
const key = secret('PEM, as a string or bytes', (value) => (Array.isArray(value) ? value.every(isKey) : isText(value)));
const own = { key, cert: pem, passphrase: secret('a string', (value) => typeof value === 'string') };
const identity = { ...own, keyFile: text, certFile: text };
const policy = {
  ca: pem,
  rejectUnauthorized: flag,
  alpn: rule('a list of ASCII protocol names', (list) => Array.isArray(list) && list.every(isProtocol)),
  minVersion: oneOf(['TLSv1.2', 'TLSv1.3']),
};

const sni: Rule = (value, name) => {
  if (!isObject(value)) throw invalidOption(`The option ${name} must be an object`);
  for (const [host, entry] of Object.entries(value)) {
    if (!HOST.test(host)) {
      const expected = 'ASCII host names such as example.com or *.example.com';
      throw invalidOption(`The keys of the option ${name} must be ${expected}, not ${JSON.stringify(host)}`);
    }
    group<TlsIdentity>(identity)(entry, `${name}.${host}`);
  }
};

export const checkServerTls = group<TlsOptions>({ ...identity, ...policy, sni, caFile: text, requestCert: flag });
export const checkClientTls = group<ClientTlsOptions>({ ...own, ...policy, servername: text });

/** A copy with other paths. It takes options that are yet to be checked. */
export function mapTlsFiles<Options>(options: Options, map: (path: string) => string): Options {
  if (!isObject(options) || ArrayBuffer.isView(options)) return options;
  const entries = Object.entries(options).map(([name, value]) => {
    if (name.endsWith('File') && typeof value === 'string' && value !== '') return [name, map(value)];
    return [name, mapTlsFiles(value, map)];
  });
  return Object.fromEntries(entries) as Options;
}

/** A copy whose paths do not depend on the working directory. */
export function resolveTlsFiles<Options>(options: Options, folder: string): Options {
  return mapTlsFiles(options, (path) => resolve(folder, path));
}

export function encodeProtocols(names: readonly string[]): Buffer {
  return Buffer.from(names.map((name) => String.fromCharCode(name.length) + name).join(''), 'latin1');
}
