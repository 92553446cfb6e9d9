import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { fromFramework } from '../node-http/adapters.js';
import { LISTEN_ADVICE, withoutListening } from '../node-http/listen-guard.js';
import { withTolerantGlobals } from '../http/fetch/saved-globals.js';
import { codedError } from '../errors.js';
import { withTypeScript } from './typescript.js';

type Module = { default?: { __esModule?: boolean; default?: unknown } };

/** Node keeps the file and line of a module's syntax error out of its stack, until the error leaves a script. */
function rethrowWithPlace(error: unknown): never {
  if (error instanceof SyntaxError && /^SyntaxError: .*\n +at .*node:internal\/modules\//.test(error.stack ?? '')) {
    runInNewContext('throw error', { error });
  }
  throw error;
}

async function importDefault(url: string): Promise<{ app: unknown }> {
  const loaded = (await import(url).catch(rethrowWithPlace)) as Module;
  // A module that was compiled to CommonJS has its own default inside the one that Node makes.
  const app = loaded.default?.__esModule ? loaded.default.default : loaded.default;
  // Fastify's object has a `then`, which would run its plugins.
  return { app: app instanceof Promise ? await app : app };
}

/** Returns the app that is the default export of the module at a file URL. */
export async function loadApp(url: string): Promise<unknown> {
  const load = (): Promise<{ app: unknown }> => withTolerantGlobals(() => withoutListening(() => importDefault(url)));
  const { app } = await withTypeScript(fileURLToPath(url), load);
  // A CommonJS module that exports nothing has an empty object.
  if (app === undefined || (app?.constructor === Object && Object.keys(app).length === 0)) {
    const what = app === undefined ? 'has no default export' : 'serves nothing: its default export is empty';
    throw codedError('ERR_INVALID_APP', `${url} ${what}. If it starts a server of its own: ${LISTEN_ADVICE}`);
  }
  return fromFramework(app) ?? app;
}
