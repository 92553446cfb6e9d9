// The option broker. No message shows its URL or its credentials.
import { duration, flag, group, invalidOption, type Rule, rule, secret, text } from '../../rules.js';
import type { BrokerSettings } from '../../runtime/messages.js';
import { resolveTlsFiles } from '../../runtime/tls/options.js';
import type { BrokerOptions, BrokerTlsOptions } from '../../types/broker.js';

const DEFAULT_PORT = 4222;
const DEFAULT_TIMEOUT_MS = 60_000;

function isBrokerUrl(value: unknown): boolean {
  if (typeof value !== 'string' || !URL.canParse(value)) return false;
  const { protocol, hostname, pathname, search, hash } = new URL(value);
  return /^(nats|tls):$/.test(protocol) && hostname !== '' && /^\/?$/.test(pathname + search + hash);
}

const credential = secret('a string that is not empty', (value) => typeof value === 'string' && value !== '');

const tls: Rule = (value, name) => {
  if (value === true) return;
  group<BrokerTlsOptions>({
    ca: credential,
    caFile: text,
    cert: credential,
    certFile: text,
    key: credential,
    keyFile: text,
    servername: text,
    rejectUnauthorized: flag,
    handshakeFirst: flag,
  })(value, name);
};

export const checkBroker = group<BrokerOptions>({
  url: secret('a URL such as nats://host:4222 or tls://host:4222, or a list of them', (value) => {
    const urls = [value].flat();
    return urls.length > 0 && urls.every(isBrokerUrl);
  }),
  stages: rule('a list of names', (list) => Array.isArray(list) && list.every((name) => typeof name === 'string')),
  prefix: rule(
    'words of letters, digits, - and _, joined by dots',
    (value) => typeof value === 'string' && value.length <= 200 && /^[\w-]+(\.[\w-]+)*$/.test(value),
  ),
  timeoutMs: duration,
  user: credential,
  pass: credential,
  token: credential,
  nkey: credential,
  credsFile: text,
  tls,
});

/** As in NATS's own tools, a name without a password is a token. The client itself would drop both. */
function credentialsIn(urls: URL[]): Pick<BrokerOptions, 'user' | 'pass' | 'token'> {
  const url = urls.find(({ username }) => username !== '');
  if (!url) return {};
  try {
    const [user, pass] = [url.username, url.password].map(decodeURIComponent);
    return pass === '' ? { token: user } : { user, pass };
  } catch {
    throw invalidOption('In the option broker.url, a % of the name or password must be written as %25');
  }
}

export function resolveBroker(options: BrokerOptions): BrokerSettings {
  if (options.url === undefined) throw invalidOption('The option broker.url is missing. Set it, or give --broker URL');
  const urls = [options.url].flat().map((url) => new URL(url));
  const { tls, credsFile } = resolveTlsFiles(options, '.');
  const { user, pass, token } = (options.user ?? options.token) ? options : credentialsIn(urls);
  if (options.pass !== undefined && options.user === undefined)
    throw invalidOption('The option broker.user is missing');
  return {
    servers: urls.map(({ hostname, port }) => `${hostname}:${port || DEFAULT_PORT}`),
    prefix: options.prefix ?? 'pentaloop',
    timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    credentials: { user, pass, token, nkey: options.nkey, credsFile },
    tls: typeof tls === 'object' ? tls : tls || urls.some(({ protocol }) => protocol === 'tls:') ? {} : undefined,
  };
}
