import { existsSync, statSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { serialize } from 'node:v8';
import type { StickyKey } from '../bridge/engine.js';
import { host } from '../bridge/host.js';
import { compressSettings } from '../http/compress/options.js';
import { logSettingsOf } from '../io/log-settings.js';
import { planners } from './models/index.js';
import type { Plan } from './models/plan.js';
import { stickyKeyOfLoop, stickyModel } from './models/sticky.js';
import { profileDirOf } from '../monitoring/profile.js';
import { resolveBroker } from '../worker/remote/options.js';
import { pinsOf } from '../runtime/placement/pins.js';
import { DEFAULT_LIMITS, DEFAULT_TIMEOUTS, invalidOption } from '../rules.js';
import { invalidApp } from '../runtime/check-app.js';
import type { BrokerSettings, WorkerSpec } from '../runtime/messages.js';
import { resolveTlsFiles } from '../runtime/tls/options.js';
import type { Model, ServeOptions } from '../types/options.js';
import { describe, given } from '../values.js';
import { servesHttp2 } from './http2.js';
import { checkOptions } from './options.js';
import { checkCacheModel, hasResponders, respondersOf } from './responders.js';

/** What `pentaloop stage` runs. Without `workers`, each stage has what the app says. */
export interface NodeSettings {
  stages: string[];
  workers: number | undefined;
}

/** Options that have been checked, also against each other, with their defaults filled in. */
export interface Settings extends Pick<
  WorkerSpec,
  'limits' | 'timeouts' | 'proxyProtocol' | 'http2' | 'accessLog' | 'compress' | 'placement' | 'responders'
> {
  options: ServeOptions;
  /** A file URL. Undefined for an app that was given directly. */
  url: string | undefined;
  model: Model;
  plan: Plan;
  /** No option has asked for more workers, so the schedule runs in the one that takes requests. */
  oneCopy: boolean;
  /** Set if the loop has to choose among workers by it. */
  sticky: StickyKey | undefined;
  tls: ServeOptions['tls'];
  /** To pin to, in turn. Empty without `pin`. */
  cpus: number[];
  profileDir: string | undefined;
  watchList?: WorkerSpec['watchList'];
  broker: BrokerSettings | undefined;
  /** The stages that this server sends away. */
  remote: string[];
  /** Set if it takes jobs from the broker, and has no clients. */
  node: NodeSettings | undefined;
}

/** The usual mistake is `file://app.ts`, in which the file's name stands where the host belongs. */
function pathOf(url: string): string {
  try {
    return fileURLToPath(url);
  } catch (error) {
    const expected = 'a path, or a file URL such as file:///srv/app.ts';
    throw invalidOption(`The option app must be ${expected}, not ${describe(url)}: ${(error as Error).message}`);
  }
}

/** Returns the app's file URL. */
export function locate(app: string | URL): string {
  const file = app instanceof URL || app.startsWith('file:') ? pathOf(String(app)) : app;
  if (!existsSync(file) || !statSync(file).isFile())
    throw invalidApp(`The app ${file} is not a file. Give the path of its module, with the extension`);
  return pathToFileURL(file).href;
}

/** Gives the plan a pool, if only `offload` asks for one. */
function placementOf(options: ServeOptions, model: Model, plan: Plan, cpus: number): Settings['placement'] {
  const pins = pinsOf(options);
  if (pins.length > 0 && (plan.io !== 'worker' || plan.lockStep)) {
    throw invalidOption(`The options offload and inline are for the models auto, symped and sped, not for ${model}`);
  }
  if (pins.some(({ offloaded }) => offloaded)) plan.pool ??= { workers: cpus, learns: false };
  return plan.pool && { learns: plan.pool.learns, pins };
}

function modelOf(options: ServeOptions, url: string | undefined): Model {
  if (options.model) return options.model;
  if (options.broker) return 'seda';
  // On a thread of its own, the loop answers while the app is stuck. Only a worker's loop can offload.
  if (hasResponders(options) && options.accept !== 'acceptor' && pinsOf(options).length === 0) return 'amped';
  if (!url) return 'sped';
  return stickyModel(options) ?? (options.workers === undefined && options.accept === undefined ? 'sped' : 'symped');
}

/** Some things that can be copied to a thread, such as a SharedArrayBuffer, mean nothing in another process. */
function checkData(data: unknown): void {
  try {
    serialize(data);
  } catch (error) {
    const { message } = error as Error;
    throw invalidOption(`The option data cannot be copied to a process, so it needs isolation: 'thread': ${message}`);
  }
}

export function resolveSettings(options: ServeOptions, node?: NodeSettings): Settings {
  checkOptions(options, 'serve');
  const { app, path, pin, proxyProtocol = false } = options;
  if (app === undefined) throw invalidOption('The option app is missing');
  const url = typeof app === 'string' || app instanceof URL ? locate(app) : undefined;
  const model = modelOf(options, url);
  const broker = options.broker && resolveBroker(options.broker);
  const remote = node ? [] : (options.broker?.stages ?? []);
  if (broker && model !== 'seda') throw invalidOption(`The option broker needs the model seda, not ${model}`);
  if (broker && !node && remote.length === 0) {
    throw invalidOption('The option broker.stages, or --remote, must name the stages to send away');
  }
  if (!url && (broker || (options.model ?? 'sped') !== 'sped')) {
    throw invalidOption(`The model ${model} loads the app in each worker, so the option app must be a module's path`);
  }
  if (!url && options.offload?.length)
    throw invalidOption("The option offload needs the option app to be a module's path");
  if (!url && options.watch) throw invalidOption("The option watch needs the option app to be a module's path");
  if (path !== undefined && (options.host !== undefined || options.port !== undefined)) {
    throw invalidOption('The option path stands in place of host and port');
  }
  if (pin && !host.canPin) throw invalidOption('The option pin is not available on this system');

  const balancesListeners = host.balancesListeners && path === undefined;
  const cpus = host.usableCpuCount();
  const asksForMore = (options.model ?? options.workers ?? options.sticky) !== undefined;
  const wishes: ServeOptions = {
    ...options,
    ...(!asksForMore && { workers: 1 }),
    ...(!url && { isolation: 'thread', workers: 1 }),
  };
  const plan = planners[model](wishes, { cpus, balancesListeners });
  if (plan.isolation === 'process') checkData(options.data);
  for (const name of ['workers', 'isolation', 'accept'] as const) {
    if (options[name] === undefined || options[name] === plan[name]) continue;
    throw invalidOption(`The option ${name} cannot be ${options[name]}: here, the model ${model} has ${plan[name]}`);
  }
  checkCacheModel(options, model, plan);
  const log = options.accessLog;
  const accessLog = log ? logSettingsOf(log === true ? {} : log, 'accessLog') : undefined;
  return {
    options,
    url,
    model,
    plan,
    oneCopy: !url || !asksForMore,
    sticky: stickyKeyOfLoop(options, model, plan),
    limits: { ...DEFAULT_LIMITS, ...given(options.limits) },
    timeouts: { ...DEFAULT_TIMEOUTS, ...given(options.timeouts) },
    accessLog,
    compress: compressSettings(options.compress, options.sticky),
    placement: placementOf(options, model, plan, cpus),
    responders: respondersOf(options),
    proxyProtocol,
    http2: servesHttp2(options),
    broker,
    remote,
    node,
    tls: resolveTlsFiles(options.tls, '.'),
    profileDir: profileDirOf(options.cpuProf),
    cpus: pin ? host.allowedCpus() : [],
  };
}
