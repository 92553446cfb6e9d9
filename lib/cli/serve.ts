import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { report } from '../report.js';
import { invalidOption } from '../rules.js';
import { takeOverOutput } from '../runtime/output.js';
import { resolveSettings } from '../supervisor/settings.js';
import { serve } from '../supervisor/supervisor.js';
import type { ServeOptions } from '../types/options.js';
import type { Server } from '../types/server.js';
import { readConfig } from './config.js';
import { obeySignals } from './signals.js';

const HELP = `Usage: pentaloop serve <app> [options]

Serves the default export of a .ts, .mts, .js, .mjs or .cjs module.

  --model M       sped (default), symped, amped, seda, mp or auto
  --workers N     copies of the app, each with its own memory; default: 1, or with a model from the usable CPUs
  --sticky KEY    keeps each client with its worker: header:NAME, cookie:NAME, query:NAME or ip
  --host H        default: $HOST, or localhost
  --port P        default: $PORT, or 3000; 0 picks a free one
  --admin-port P  health checks and metrics, on 127.0.0.1
  --http2         HTTP/2 by prior knowledge too; with TLS it is on already
  --broker URL    a NATS server, such as nats://10.0.0.1:4222; may be repeated
  --remote STAGE  sends this stage to the nodes behind that broker; may be repeated
  --cpu-prof      each worker writes a CPU profile to the working directory as it ends
  --watch         reloads whenever a file changes that the app has loaded
  --config FILE   JSON with the options of serve(); flags and the environment beat it
  --demo          a built-in app in place of <app>

SIGHUP reloads the app. SIGTERM and SIGINT let requests finish; a second one does not wait.`;

const FLAGS = {
  model: { type: 'string' },
  workers: { type: 'string' },
  sticky: { type: 'string' },
  host: { type: 'string' },
  port: { type: 'string' },
  'admin-port': { type: 'string' },
  broker: { type: 'string', multiple: true },
  remote: { type: 'string', multiple: true },
  'cpu-prof': { type: 'boolean' },
  http2: { type: 'boolean' },
  watch: { type: 'boolean' },
  config: { type: 'string' },
  demo: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** What is no number stays text, for the option's own check to name. */
export function numeric(text: string | undefined): unknown {
  return text !== undefined && /^\d+$/.test(text.trim()) ? Number(text) : text;
}

/** Undefined if neither the file nor a flag speaks of a broker. */
export function brokerFrom({ broker }: Partial<ServeOptions>, url?: string[], stages?: string[]): unknown {
  return (url ?? stages) ? { ...broker, ...(url && { url }), ...(stages && { stages }) } : broker;
}

/** Undefined if help is asked for. */
function optionsFrom(args: string[]): ServeOptions | undefined {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  if (values.help) return undefined;
  const apps = values.demo ? [join(__dirname, 'demo-app.js'), ...positionals] : positionals;
  if (apps.length > 1) throw invalidOption(`There can be only one app, and ${apps[1]} is a second`);
  const config = values.config === undefined ? {} : readConfig(values.config);
  // A Unix socket in the file gives way to a flag, but not to what a platform puts in every environment.
  if (values.host !== undefined || values.port !== undefined) delete config.path;
  const env = config.path === undefined ? process.env : {};
  const given = {
    app: apps[0] as string | undefined,
    model: values.model,
    workers: numeric(values.workers),
    sticky: values.sticky,
    host: values.host ?? (env.HOST?.trim() || undefined),
    port: numeric(values.port ?? (env.PORT?.trim() || undefined)),
    admin: values['admin-port'] === undefined ? undefined : { ...config.admin, port: numeric(values['admin-port']) },
    http2: values.http2,
    watch: values.watch,
    broker: brokerFrom(config, values.broker, values.remote),
    // A folder that the file names still holds.
    cpuProf: values['cpu-prof'] && (config.cpuProf || true),
  };
  const options = {
    ...config,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  if (options.app === undefined) throw invalidOption('Name an app to serve, or try --demo');
  return options as ServeOptions;
}

/** Starts a server, prints its ready line, obeys signals, and resolves with the exit code. */
export async function superviseUntilClosed(
  start: () => Promise<Server>,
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
  const options = optionsFrom(args);
  if (!options) {
    console.log(HELP);
    return 0;
  }
  const readyLine = ({ url, model }: Server): string => {
    const { workers } = resolveSettings(options).plan;
    return `pentaloop serving ${url} (model ${model}, ${workers} worker${workers === 1 ? '' : 's'})`;
  };
  return superviseUntilClosed(() => serve(options), readyLine);
}
