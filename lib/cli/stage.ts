import { parseArgs } from 'node:util';
import { resolveBroker } from '../remote/options.js';
import { integer, invalidOption } from '../rules.js';
import { serveStages } from '../supervisor/supervisor.js';
import type { BrokerOptions } from '../types/broker.js';
import type { ServeOptions } from '../types/options.js';
import { readConfig } from './config.js';
import { brokerFrom, numeric, superviseUntilClosed } from './serve.js';

const HELP = `Usage: pentaloop stage <app> <stage>... --broker URL [options]

Runs stages of an app for the servers that were started with --remote.

  --broker URL    the NATS server, such as nats://10.0.0.1:4222; may be repeated
  --workers N     for each stage; default: what the app says
  --admin-port P  health checks and metrics, on 127.0.0.1
  --cpu-prof      each worker writes a CPU profile to the working directory as it ends
  --config FILE   JSON with the options of serve(), of which those about clients do not count here

SIGHUP reloads the app. SIGTERM and SIGINT let jobs finish; a second one does not wait.`;

const FLAGS = {
  broker: { type: 'string', multiple: true },
  workers: { type: 'string' },
  'admin-port': { type: 'string' },
  'cpu-prof': { type: 'boolean' },
  config: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const;

export async function stageCommand(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  if (values.help) {
    console.log(HELP);
    return 0;
  }
  const [app, ...names] = positionals;
  const stages = [...new Set(names)];
  if (stages.length === 0) throw invalidOption('Name an app, and then at least one stage of it');
  // So a front and its nodes can share one file.
  const config = values.config === undefined ? {} : readConfig(values.config);
  const { data, shared, isolation, limits, timeouts, admin, cpuProf } = config;
  const broker = brokerFrom(config, values.broker, undefined);
  if (!broker) throw invalidOption('Name the NATS server with --broker, or as broker.url in the config file');
  const workers = numeric(values.workers);
  if (workers !== undefined) integer(1, 1024)(workers, 'workers');
  const options = {
    ...{ app, broker, data, shared, isolation, limits, timeouts },
    admin: values['admin-port'] === undefined ? admin : { ...admin, port: numeric(values['admin-port']) },
    cpuProf: cpuProf || values['cpu-prof'],
  } as ServeOptions;
  const readyLine = (): string => {
    const { servers } = resolveBroker(broker as BrokerOptions);
    return `pentaloop serving stage${stages.length === 1 ? '' : 's'} ${stages.join(', ')} (broker ${servers.join(', ')})`;
  };
  return superviseUntilClosed(
    () => serveStages(options, { stages, workers: workers as number | undefined }),
    readyLine,
  );
}
