// Reads the flags that say what is sent.
import { readFileSync, statSync } from 'node:fs';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { invalidOption } from '../../rules.js';
import { toInteger } from '../parse-flags.js';
import { refuseFlags, type Flags } from './flags.js';
import type { HttpWorkload, TcpWorkload } from './traffic.js';

export type Workload =
  | ({ client: 'http' } & HttpWorkload & Required<Pick<HttpWorkload, 'method' | 'headers'>>)
  | ({ client: 'tcp' } & TcpWorkload)
  | { client: 'external'; command: string };

const HTTP_FLAGS = ['path', 'method', 'header', 'body'] as const;
const REPLY_FLAGS = ['reply-end', 'reply-bytes'] as const;
const LOAD_FLAGS = ['message', 'connections', 'rate', 'pipeline', 'timeout-ms', 'client-threads'] as const;
const MAX_PATHS = 64;
const MAX_WEIGHT = 10_000;
const MAX_PAYLOAD_BYTES = 64 << 20;
const ESCAPES: Record<string, string> = { r: '\r', n: '\n', t: '\t', '0': '\0', '\\': '\\' };

function withEscapes(text: string): Buffer {
  const bytes = Buffer.from(text).toString('latin1');
  const replace = (_: string, code: string): string =>
    ESCAPES[code] ?? String.fromCharCode(parseInt(code.slice(1), 16));
  return Buffer.from(bytes.replace(/\\(x[\da-fA-F]{2}|[rnt0\\])/g, replace), 'latin1');
}

function toPayload(flag: string, value: string, decode: (text: string) => Buffer): Buffer {
  if (!value.startsWith('@')) return decode(value);
  const file = value.slice(1);
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw invalidOption(`--${flag}: there is no file ${file}`);
  if (stats.size > MAX_PAYLOAD_BYTES)
    throw invalidOption(`--${flag}: ${file} is larger than ${MAX_PAYLOAD_BYTES >> 20} MiB`);
  return readFileSync(file);
}

/** The weight stands in front, because nothing that follows a slash can be told from the path. */
function toPath(value: string): HttpWorkload['paths'][number] {
  const [, weight = '1', path] = /^(?:(\d+):)?(\/.*)$/s.exec(value) ?? [];
  if (!path)
    throw invalidOption(`--path takes a path such as /users, or a weight and a path such as 9:/users, not "${value}"`);
  // What a browser would do with spaces and the like.
  return { path: path.replace(/[^!-~]+/g, encodeURI), weight: toInteger('path, as a weight,', weight, 1, MAX_WEIGHT) };
}

function toHeader(line: string): [string, string] {
  const [, name = '', value = ''] = /^\s*([^:]*):\s*(.*?)\s*$/s.exec(line) ?? [];
  try {
    validateHeaderName(name);
    validateHeaderValue(name, Buffer.from(value).toString('latin1'));
  } catch {
    throw invalidOption(`--header takes "Name: value" on one line, not ${JSON.stringify(line)}`);
  }
  if (/^(content-length|transfer-encoding)$/i.test(name)) throw invalidOption(`--header: ${name} follows from --body`);
  return [name, value];
}

function httpWorkload({ path = ['/'], method, header = [], body }: Flags): Workload {
  if (path.length > MAX_PATHS) throw invalidOption(`--path may be given at most ${MAX_PATHS} times`);
  if (method !== undefined && !/^[a-z-]+$/i.test(method))
    throw invalidOption(`--method takes one word, not "${method}"`);
  return {
    client: 'http',
    paths: path.map(toPath),
    method: method?.toUpperCase() ?? (body === undefined ? 'GET' : 'POST'),
    headers: header.map(toHeader),
    body: body === undefined ? undefined : toPayload('body', body, (text) => Buffer.from(text)),
  };
}

function tcpWorkload(text: string, flags: Flags): Workload {
  const { 'reply-end': end, 'reply-bytes': size } = flags;
  const message = toPayload('message', text, withEscapes);
  if (message.length === 0 || end === '') throw invalidOption(`--${end === '' ? 'reply-end' : 'message'} is empty`);
  if (end !== undefined) refuseFlags(flags, ['reply-bytes'], 'cannot be used with --reply-end');
  return {
    client: 'tcp',
    message,
    replyEnd: end === undefined ? undefined : withEscapes(end),
    replyBytes: size === undefined ? undefined : toInteger('reply-bytes', size, 1, 1 << 30),
  };
}

export function workloadOf(flags: Flags): Workload {
  if (flags.run !== undefined) {
    const unused = [...HTTP_FLAGS, ...REPLY_FLAGS, ...LOAD_FLAGS, 'duration-ms'] as const;
    refuseFlags(flags, unused, 'cannot be used with --run, whose command makes the load');
    return { client: 'external', command: flags.run };
  }
  if (flags.message !== undefined) {
    refuseFlags(flags, HTTP_FLAGS, 'is for HTTP, and --message for TCP');
    return tcpWorkload(flags.message, flags);
  }
  refuseFlags(flags, REPLY_FLAGS, 'needs --message');
  return httpWorkload(flags);
}
