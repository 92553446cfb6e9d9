import { join } from 'node:path';
import { givenSockets } from '../supervisor/systemd.js';
import { report } from '../report.js';
import { invalidOption } from '../rules.js';
import { takeOverOutput } from '../runtime/output.js';
import { Listeners } from '../supervisor/listeners.js';
import { resolveSettings } from '../supervisor/settings.js';
import { serve, type Supervised } from '../supervisor/server.js';
import type { ServeOptions } from '../types/options.js';
import type { Server } from '../types/server.js';
import { type CommandLine, type Help, numeric, readCommandLine } from './command-line.js';
import { obeySignals } from './signals.js';
import { plural } from './words.js';

const HELP: Help = {
  text: `Examples:
  pentaloop serve app.ts --port 8080      serve the app that the module exports
  pentaloop serve app.ts --model amped    give each request to a worker that is free
  pentaloop serve --demo                  try it without an app

Usage: pentaloop serve <app> [options]

Serves a module's default export: an Express, Fastify, Koa or Hono app, or one from defineApp().
For a program that calls listen() itself, use pentaloop run.
SIGHUP reloads the app. SIGTERM and SIGINT let requests finish, and a second one does not wait.`,
  common: ['model', 'workers', 'offload', 'host', 'port', 'admin-port', 'watch', 'static', 'cache'],
};

function optionsFrom({ options, flags, positionals }: CommandLine): ServeOptions {
  const apps = flags.demo ? [join(__dirname, 'demo-app.js'), ...positionals] : positionals;
  if (apps.length > 1) throw invalidOption(`There can be only one app, and ${apps[1]} is a second`);
  const app = apps.at(0) ?? options.app;
  if (app === undefined) throw invalidOption('Name an app, as in: pentaloop serve app.ts. Or try --demo');
  // A Unix socket in the file gives way to a flag, but not to what a platform puts in every environment.
  if (flags.host !== undefined || flags.port !== undefined) delete options.path;
  const { HOST, PORT } = options.path === undefined ? process.env : ({} as NodeJS.ProcessEnv);
  if (flags.host === undefined && HOST?.trim()) options.host = HOST.trim();
  if (flags.port === undefined && PORT?.trim()) options.port = numeric(PORT.trim()) as number;
  return { ...options, app };
}

/** Starts a server, prints its ready line, obeys signals, and resolves with the exit code. */
export async function superviseUntilClosed(
  start: () => Promise<Supervised>,
  readyLine: (server: Server) => string,
): Promise<number> {
  // The server waits for its readers until its grace ends, and nothing waits longer.
  takeOverOutput(false);
  const starting = start();
  obeySignals(starting);
  const server = await starting;
  if (server.adminUrl) report('admin on %s', server.adminUrl);
  console.log('%s', readyLine(server));
  // Not events.once(), whose listener for 'error' would take over the report of a crash loop.
  await new Promise<void>((resolve) => server.once('close', resolve));
  return Number(process.exitCode ?? 0);
}

export async function serveCommand(args: string[]): Promise<number> {
  const commandLine = readCommandLine('serve', HELP, args);
  if (!commandLine) return 0;
  const options = optionsFrom(commandLine);
  Listeners.given = givenSockets();
  const readyLine = ({ url, model }: Server): string => {
    const { workers } = resolveSettings(options).plan;
    return `pentaloop serving ${url} (model ${model}, ${plural(workers, 'worker')})`;
  };
  return superviseUntilClosed(() => serve(options), readyLine);
}
