// Runs a fetch app: a function from a Request to a Response.
import { peerIsSecure } from '../../bridge/peer.js';
import type { App, Handler, HttpRequest } from '../../types/app.js';
import { replaceGlobals } from './globals.js';
import { LightRequest, realRequest } from './request.js';
import { textOf } from '../incoming.js';

/** A target that the URL parser would leave as it is. */
const PLAIN_TARGET = /^(?:\/(?!\.|%2[eE])[\w!$%&()*+,.:;=@~-]*)+(?:\?[\w!$%&()*+,./:;=?@[\]~-]*)?$/;
const HOST = /^(?:[\w.~-]+|\[[\da-fA-F:.]+\])(?::\d*)?$/;

/** Nearly every request names the same host as the one before it. */
let last: { host: string; secure: boolean; origin: string | undefined } | undefined;

function parse(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined;
}

function originOf(request: HttpRequest): string | undefined {
  const host = request.header('host') || 'localhost';
  const secure = peerIsSecure(textOf(request));
  if (last?.host !== host || last.secure !== secure) {
    // Without the check, a Host could bring a path of its own.
    const origin = HOST.test(host) ? parse(`${secure ? 'https' : 'http'}://${host}`)?.origin : undefined;
    last = { host, secure, origin };
  }
  return last.origin;
}

/** Undefined if the request's host and target make no URL. */
function urlOf(request: HttpRequest): string | undefined {
  const origin = originOf(request);
  if (origin === undefined) return undefined;
  if (PLAIN_TARGET.test(request.url)) return origin + request.url;
  const target = request.url.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  if (target[0] === '/') return parse(origin + target)?.href;
  // A whole URL names the host, but whether the connection is secure is not for the client to say.
  const url = /^https?:\/\//i.test(target) ? parse(target.replace(/^\w+:/, new URL(origin).protocol)) : undefined;
  return url && url.username === '' && url.password === '' ? url.href : undefined;
}

export function fetchHandler(fetch: NonNullable<App['fetch']>, data: unknown, light: boolean): Handler {
  if (light) replaceGlobals();
  return (request) => {
    const url = urlOf(request);
    if (url === undefined) return { status: 400, body: 'Bad Request' };
    const given = light ? (new LightRequest(request, url) as unknown as Request) : realRequest(request, url);
    return fetch(given, { remoteAddress: request.remoteAddress, data });
  };
}
