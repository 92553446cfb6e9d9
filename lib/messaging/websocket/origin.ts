// Browsers let any site open a WebSocket with the user's cookies, and read from it: there is no CORS for them.
import { report } from '../../report.js';
import { hasBrowserCredentials, type OriginWatch } from '../../runtime/request/cross-site.js';
import type { Request } from '../../runtime/request/request.js';

const REFUSAL = { status: 403, body: 'A page of another host may not open a WebSocket here with credentials' };

let explained = false;

/** Without the port, which proxies drop, and by which cookies are not kept apart anyway. */
function hostnameOf(url: string): string | undefined {
  return URL.canParse(url) ? new URL(url).hostname : undefined;
}

/** A page cannot add headers to a WebSocket's request, so those of a proxy can be believed here. */
function isOwn(origin: string, request: Request): boolean {
  if (request.header('sec-fetch-site') === 'same-origin') return true;
  const hosts = [
    request.header('host'),
    request.header('x-forwarded-host')?.split(',')[0],
    /(?:^|[;,\s])host="?([^";,]+)/i.exec(request.header('forwarded') ?? '')?.[1],
  ];
  const hostname = hostnameOf(origin);
  return Boolean(hostname) && hosts.some((host) => host && hostnameOf(`http://${host}`) === hostname);
}

/** The reply to an upgrade by which another site would act for the user, unless the app has judged its Origin. */
export function refuseForeign(request: Request, { origin, wasRead }: OriginWatch): object | undefined {
  if (origin === undefined || wasRead || !hasBrowserCredentials(request) || isOwn(origin, request)) return undefined;
  // Only once, as any page on the web can bring it about.
  if (!explained) {
    const advice = "To allow other sites, check req.header('origin') in upgrade. A proxy must pass on Host";
    report('refused a WebSocket with credentials from a page of %j to %j. %s', origin, request.header('host'), advice);
  }
  explained = true;
  return REFUSAL;
}
