// Which stages a server runs, and which of its pools are relays to the broker.
import { appIdOf } from '../worker/remote/app-id.js';
import { invalidOption } from '../rules.js';
import type { RelaySpec, StageSettings } from '../runtime/messages.js';
import { RELAY } from '../stages/origin.js';
import type { Settings } from './settings.js';

/** What a node's jobs ask of their fronts is bounded by those jobs, so its relay refuses nothing. */
const RELAY_SETTINGS: StageSettings = { min: 1, max: 1, sized: false, queue: 1_000_000, targetP90Ms: 0 };

/** The stages that the loop has, of those that the app has. */
export function stagesToRun(
  { node, remote }: Settings,
  all: Record<string, StageSettings>,
): Record<string, StageSettings> {
  const unknown = (node?.stages ?? remote).find((name) => !Object.hasOwn(all, name));
  if (unknown !== undefined) {
    throw invalidOption(`The app has no stage ${JSON.stringify(unknown)} (it has: ${Object.keys(all).join(', ')})`);
  }
  const sized = (name: string, count: number | undefined): [string, StageSettings] => [
    name,
    count === undefined ? all[name] : { ...all[name], min: count, max: count },
  ];
  if (node)
    return { ...Object.fromEntries(node.stages.map((name) => sized(name, node.workers))), [RELAY]: RELAY_SETTINGS };
  return { ...all, ...Object.fromEntries(remote.map((name) => sized(name, 1))) };
}

function appOf({ options, url }: Settings): string {
  return options.broker?.prefix === undefined ? appIdOf(url as string) : '';
}

/** For the first pool of a node, which stands where a front has the workers that take requests. */
export function relayOfNode(settings: Settings): RelaySpec | undefined {
  const { broker, node } = settings;
  return broker && node && { broker, app: appOf(settings), runs: node.stages, offers: undefined };
}

/** For a stage that a front sends away. */
export function relayOfStage(settings: Settings, name: string, offers: StageSettings): RelaySpec | undefined {
  const { broker, remote } = settings;
  return broker && remote.includes(name) ? { broker, app: appOf(settings), runs: [], offers } : undefined;
}
