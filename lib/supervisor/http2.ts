import { host } from '../bridge/host.js';
import { codedError } from '../errors.js';
import { report } from '../report.js';
import { invalidOption } from '../rules.js';
import type { ServeOptions } from '../types/options.js';

let warned = false;

/** Whether an HTTP app is served over HTTP/2 too. `problemOf` says what keeps this Node from that. */
export function servesHttp2(
  { http2, tls }: Pick<ServeOptions, 'http2' | 'tls'>,
  problemOf = host.http2Problem,
): boolean {
  const named = tls?.alpn?.length ? tls.alpn.includes('h2') : undefined;
  if (http2 && named === false) throw invalidOption('The option http2 needs h2 in tls.alpn');
  if (!(http2 ?? named ?? tls)) return false;
  const problem = problemOf(String(process.versions.nghttp2));
  if (problem === '') return true;
  const reason = `HTTP/2 needs a build of Node that exports nghttp2 1.52 or a later 1.x, and this one ${problem}`;
  if (http2 ?? named) throw codedError('ERR_HTTP2_UNAVAILABLE', reason);
  if (!warned) report('TLS offers only HTTP/1.1. %s', reason);
  warned = true;
  return false;
}
