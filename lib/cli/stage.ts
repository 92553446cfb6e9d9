import { resolveBroker } from '../worker/remote/options.js';
import { invalidOption } from '../rules.js';
import { checkOptions, OPTIONS } from '../supervisor/options.js';
import { serveStages } from '../supervisor/server.js';
import { type Help, readCommandLine } from './command-line.js';
import { superviseUntilClosed } from './serve.js';

const HELP: Help = {
  text: `Examples:
  pentaloop stage app.ts resize --broker nats://10.0.0.1:4222    run the stage "resize" here
  pentaloop stage app.ts resize --config pentaloop.json          share the server's config file

Usage: pentaloop stage <app> <stage>... --broker URL [options]

Runs stages of an app for the servers that were started with pentaloop serve --remote.
Each stage has as many workers as the app says, or as --workers does.
SIGHUP reloads the app. SIGTERM and SIGINT let jobs finish, and a second one does not wait.`,
  common: ['workers', 'admin-port', 'broker', 'prefix'],
};

export async function stageCommand(args: string[]): Promise<number> {
  const commandLine = readCommandLine('stage', HELP, args);
  if (!commandLine) return 0;
  const { options, flags, positionals } = commandLine;
  const [app, ...names] = positionals;
  const stages = [...new Set(names)];
  if (stages.length === 0)
    throw invalidOption('Name an app and at least one of its stages, as in: pentaloop stage app.ts resize');
  // A front and its nodes can share one file, in which these are the front's.
  if (flags.workers === undefined) delete options.workers;
  for (const [name, [, uses]] of Object.entries(OPTIONS))
    if (uses.stage !== true) Reflect.deleteProperty(options, name);
  checkOptions(options, 'stage');
  const { broker, workers } = options;
  if (!broker) throw invalidOption('Name the NATS server with --broker, or as broker.url in the config file');
  const readyLine = (): string => {
    const { servers } = resolveBroker(broker);
    return `pentaloop serving stage${stages.length === 1 ? '' : 's'} ${stages.join(', ')} (broker ${servers.join(', ')})`;
  };
  return superviseUntilClosed(() => serveStages({ ...options, app }, { stages, workers }), readyLine);
}
