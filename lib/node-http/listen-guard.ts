// An app that was written for node:http ends in listen(). In a worker, that would take the port from pentaloop or
// from the next worker, and the error would not say why.
import { Server } from 'node:net';
import { codedError } from '../errors.js';
import { isObject } from '../values.js';
import { fromFramework, isHttpServer } from './adapters.js';

export const LISTEN_ADVICE =
  'pentaloop does the listening. Remove the call to listen(), or to serve() of @hono/node-server, and export the ' +
  'app: `export default app`, or `module.exports = app`. Give the port with --port or PORT. To run the program ' +
  'as it is, use `pentaloop run`';

function refusal(): Error {
  return codedError('ERR_INVALID_APP', `The app calls listen() itself, but ${LISTEN_ADVICE}`);
}

function asksForAnyPort([first]: unknown[]): boolean {
  const port = isObject(first) ? (first.path ?? first.port) : first;
  return !port || port === '0' || typeof port === 'function';
}

/**
 * Returns what `load` does, unless that starts an HTTP server on a fixed address, or starts the app that it exports.
 * A framework's own object is watched from then on as well, since many listen only once their database is ready.
 */
export async function withoutListening(load: () => Promise<{ app: unknown }>): Promise<{ app: unknown }> {
  const { listen } = Server.prototype;
  const started = new Set<unknown>();
  let refuse: (error: Error) => void;
  const refused = new Promise<never>((_, reject) => (refuse = reject));
  Server.prototype.listen = function (this: Server, ...args: unknown[]): Server {
    if (isHttpServer(this)) {
      if (!asksForAnyPort(args)) {
        // Not thrown: the app would catch it, and exit with a message of its own.
        refuse(refusal());
        return this;
      }
      for (const each of [this, ...this.listeners('request')]) started.add(each);
    }
    return Reflect.apply(listen, this, args) as Server;
  };

  let watches = false;
  try {
    const loaded = await Promise.race([refused, load()]);
    if (started.has(loaded.app)) throw refusal();
    watches = fromFramework(loaded.app) !== undefined;
    return loaded;
  } finally {
    if (!watches) Server.prototype.listen = listen;
    refuse = (error) =>
      process.nextTick(() => {
        throw error;
      });
  }
}
