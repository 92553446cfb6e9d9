// Turns PEM into DER. No message shows any of the text, which may hold a key.
import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { invalidOption } from '../../rules.js';
import type { Pem } from '../../types/tls.js';

/** PEM text, and what an error calls it. */
export interface Source {
  name: string;
  text: string;
}

const CERTIFICATE = /-----BEGIN ((?:TRUSTED |X509 )?CERTIFICATE)-----([^-]*)(-----END \1-----)?/g;
const PRIVATE_KEY = /-----BEGIN ([A-Z ]*PRIVATE KEY)-----.*?-----END \1-----/gs;

function decode(given: string | ArrayBufferView): string {
  if (typeof given === 'string') return given;
  const part = new Uint8Array(given.buffer, given.byteOffset, given.byteLength);
  // PowerShell redirects into UTF-16.
  return new TextDecoder(part[0] === 0xff && part[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(part);
}

export function textOf(pem: Pem): string {
  return [pem].flat().map(decode).join('\n');
}

/** The option `name`, which is given as `pem` or as a file. Undefined if it is neither. */
export function sourceOf(name: string, pem: Pem | undefined, file?: string): Source | undefined {
  if (file === undefined) return pem === undefined ? undefined : { name, text: textOf(pem) };
  if (pem !== undefined) throw invalidOption(`The option ${name}File stands in place of ${name}`);
  try {
    return { name: `${name}File (${file})`, text: decode(readFileSync(file)) };
  } catch (error) {
    const cause = file.includes('-----BEGIN') ? `it must be a path; give PEM as ${name}` : (error as Error).message;
    throw invalidOption(`The option ${name}File cannot be read: ${cause}`);
  }
}

function lacks({ name, text }: Source, what: string): Error {
  const isPath = /^[^\n]+\.(pem|crt|cer|key)$/.test(text);
  return invalidOption(`The option ${name} holds no ${what} in PEM form${isPath ? ', but the name of a file' : ''}`);
}

/** Without a look inside them. */
export function certificateBytes(text: string): Buffer[] {
  return [...text.matchAll(CERTIFICATE)].map(([, , base64, end]) => Buffer.from(end ? base64 : '', 'base64'));
}

export function readCertificates(source: Source): X509Certificate[] {
  const found = certificateBytes(source.text);
  if (found.length === 0) throw lacks(source, 'certificate');
  return found.map((der, index) => {
    try {
      return new X509Certificate(der);
    } catch {
      throw invalidOption(`In the option ${source.name}, certificate ${index + 1} is damaged or cut short`);
    }
  });
}

/** Checked, and with what a TRUSTED CERTIFICATE says of its uses, which an X509Certificate would drop. */
export function readAuthorities(source: Source): Buffer[] {
  readCertificates(source);
  return certificateBytes(source.text);
}

export function readKeys(source: Source, passphrase: string | undefined, passphraseName: string): KeyObject[] {
  const keys = source.text.match(PRIVATE_KEY);
  if (!keys) throw lacks(source, 'private key');
  // A key in a template literal is often indented.
  return keys.map((key) => readKey(key.replace(/^[ \t]+/gm, ''), source, passphrase, passphraseName));
}

function readKey(key: string, source: Source, passphrase: string | undefined, passphraseName: string): KeyObject {
  const encrypted = /ENCRYPTED PRIVATE KEY-|4,ENCRYPTED/.test(key);
  if (encrypted && passphrase === undefined) {
    throw invalidOption(`The option ${source.name} holds an encrypted key, and ${passphraseName} is missing`);
  }
  try {
    return createPrivateKey({ key, passphrase });
  } catch (error) {
    if (encrypted) throw invalidOption(`The option ${passphraseName} does not decrypt ${source.name}`);
    throw invalidOption(`The option ${source.name} holds a key that cannot be read: ${(error as Error).message}`);
  }
}
