// Turns a workload into the bytes that the load generator sends, and tells it where replies end.
import type { ReplyFormat } from '../../bridge/load.js';
import { invalidOption } from '../../rules.js';
import type { Framing } from '../../types/app.js';
import type { Traffic } from './load.js';

export interface HttpWorkload {
  paths: { path: string; weight: number }[];
  method?: string;
  headers?: [name: string, value: string][];
  body?: Uint8Array;
}

export function httpTraffic(host: string, { paths, method = 'GET', headers = [], body }: HttpWorkload): Traffic {
  const fields = [...headers];
  if (!fields.some(([name]) => name.toLowerCase() === 'host')) fields.unshift(['Host', host]);
  if (body) fields.push(['Content-Length', String(body.length)]);
  const lines = fields.map(([name, value]) => `${name}: ${value}\r\n`).join('');
  return {
    requests: paths.map(({ path, weight }) => {
      const head = Buffer.from(`${method} ${path} HTTP/1.1\r\n${lines}\r\n`);
      return { name: path, weight, bytes: body ? Buffer.concat([head, body]) : head };
    }),
    format: { kind: method === 'HEAD' ? 'head' : 'http' },
  };
}

/** What the generator has to know of a TCP app. One that cuts its own messages counts as `raw`. */
export interface TcpProtocol {
  framing: Exclude<Framing, (buffer: Buffer) => number>;
  busy?: string | Uint8Array;
}

export interface TcpWorkload {
  message: Uint8Array;
  /** These two override the app's framing, for replies only. */
  replyEnd?: Uint8Array;
  replyBytes?: number;
}

function formatOf(framing: TcpProtocol['framing']): ReplyFormat {
  if (framing === 'raw') return { kind: 'read' };
  if (framing === 'line') return { kind: 'delimited', delimiter: Buffer.from('\n') };
  if ('delimiter' in framing) return { kind: 'delimited', delimiter: Buffer.from(framing.delimiter) };
  return { kind: 'prefixed', sizeBytes: framing.lengthPrefix, littleEndian: framing.endian === 'little' };
}

function frame(message: Buffer, format: ReplyFormat): Buffer {
  if (format.kind === 'delimited') {
    // People type `PING\n` as often as `PING`. A second delimiter would make a second, empty message.
    const isEnded = message.subarray(-format.delimiter.length).equals(format.delimiter);
    const whole = isEnded ? message : Buffer.concat([message, format.delimiter]);
    if (whole.indexOf(format.delimiter) === whole.length - format.delimiter.length) return whole;
    throw invalidOption("--message holds the app's delimiter, so it is more than one message");
  }
  if (format.kind !== 'prefixed') return message;
  if (message.length >= 256 ** format.sizeBytes) {
    throw invalidOption(`--message is too long for the app's ${format.sizeBytes}-byte length prefix`);
  }
  const prefix = Buffer.alloc(format.sizeBytes);
  prefix[format.littleEndian ? 'writeUIntLE' : 'writeUIntBE'](message.length, 0, format.sizeBytes);
  return Buffer.concat([prefix, message]);
}

export function tcpTraffic({ framing, busy }: TcpProtocol, { message, replyEnd, replyBytes }: TcpWorkload): Traffic {
  const own = formatOf(framing);
  let format = own;
  if (replyEnd) format = { kind: 'delimited', delimiter: replyEnd };
  if (replyBytes) format = { kind: 'fixed', sizeBytes: replyBytes };
  return {
    requests: [{ name: 'message', weight: 1, bytes: frame(Buffer.from(message), own) }],
    format: { ...format, refusal: busy === undefined ? undefined : frame(Buffer.from(busy), own) },
  };
}
