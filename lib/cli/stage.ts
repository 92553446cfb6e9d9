import { resolveBroker } from '../worker/remote/options.js';
import { invalidOption } from '../rules.js';
import { checkOptions, OPTIONS } from '../supervisor/options.js';
import { serveStages } from '../supervisor/supervisor.js';
import { readCommandLine } from './command-line.js';
import { superviseUntilClosed } from './serve.js';

const USAGE = `Usage: pentaloop stage <app> <stage>... --broker URL [options]

Runs stages of an app for the servers that were started with --remote, whose config file it can share.
Each stage has as many workers as the app says, or as --workers does.
SIGHUP reloads the app. SIGTERM and SIGINT let jobs finish; a second one does not wait.`;

export async function stageCommand(args: string[]): Promise<number> {
  const commandLine = readCommandLine('stage', USAGE, args);
  if (!commandLine) return 0;
  const { options, flags, positionals } = commandLine;
  const [app, ...names] = positionals;
  const stages = [...new Set(names)];
  if (stages.length === 0) throw invalidOption('Name an app, and then at least one stage of it');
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
