import { lookup, type LookupAddress } from 'node:dns';
import { isIP } from 'node:net';
import { getSystemErrorName } from 'node:util';
import type { Endpoint } from '../bridge/host.js';
import { AGAIN, Link } from '../bridge/io-link.js';
import { socketError } from './errors.js';
import type { Limit } from './limit.js';

/** How long one address has to itself before the next is tried beside it, as RFC 8305 advises. */
const HEAD_START_MS = 250;

/** Keeps the resolver's order within each family, so that one broken family costs one head start. */
function alternateFamilies(addresses: LookupAddress[]): LookupAddress[] {
  const preferred = addresses.filter(({ family }) => family === addresses[0].family);
  const others = addresses.filter(({ family }) => family !== addresses[0].family);
  return preferred.flatMap((address) => [address, ...others.splice(0, 1)]).concat(others);
}

/** Connects to whichever address of the host answers first. Node's thread pool looks the name up. */
export function dial(target: Endpoint, limit: Limit | undefined): Promise<Link> {
  return new Promise((resolve, reject) => {
    const attempts = new Set<Link>();
    let untried: Endpoint[] = [];
    let failure: Error | undefined;
    let timer: NodeJS.Timeout | undefined;

    function abandon(): void {
      clearTimeout(timer);
      for (const link of attempts) link.close();
      attempts.clear();
    }

    function failed(errno: number, endpoint: Endpoint): void {
      // A refusal comes from the host itself, so it says more than a family that this machine lacks.
      const error = socketError('connect', errno, endpoint);
      if (!failure || getSystemErrorName(errno) === 'ECONNREFUSED') failure = error;
      tryNext();
    }

    function check(link: Link, endpoint: Endpoint): void {
      const status = link.connectStatus();
      if (status === AGAIN) return;
      attempts.delete(link);
      if (status < 0) {
        link.close();
        return failed(status, endpoint);
      }
      abandon();
      link.setAwaited(false);
      link.onReady = () => {};
      if (limit) limit.onExpiry = undefined;
      resolve(link);
    }

    function tryNext(): void {
      clearTimeout(timer);
      const endpoint = untried.shift();
      if (!endpoint) return attempts.size === 0 ? reject(failure) : undefined;
      try {
        const link: Link = new Link(endpoint, () => check(link, endpoint));
        link.setAwaited(true);
        attempts.add(link);
      } catch (error) {
        const { errno } = error as NodeJS.ErrnoException;
        return errno === undefined ? reject(error) : failed(errno, endpoint);
      }
      if (untried.length > 0) timer = setTimeout(tryNext, HEAD_START_MS);
    }

    if (limit) {
      limit.onExpiry = (error) => {
        abandon();
        reject(error);
      };
    }
    if ('path' in target || isIP(target.host)) {
      untried = [target];
      return tryNext();
    }
    lookup(target.host, { all: true }, (error, addresses) => {
      if (error || limit?.error) return reject(error);
      untried = alternateFamilies(addresses).map(({ address }) => ({ host: address, port: target.port }));
      tryNext();
    });
  });
}
