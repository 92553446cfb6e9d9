// All functions of Node-API addons enter native code at one address, so V8's profile gives them all the name of one.
// A call of ours is put into the profile to learn which, and they are then called what they are.
import type { Profiler } from 'node:inspector';
import { routeRegistry } from '../../bridge/route-registry.js';
import { NATIVE_CODE } from './recording.js';

const LONGEST_MS = 10;

/** Holds the thread for two samples. */
export function showAddonCall(intervalMs: number): void {
  const endMs = routeRegistry.ownTimes().ranMs + Math.min(LONGEST_MS, 2.5 * intervalMs);
  while (routeRegistry.ownTimes().ranMs < endMs);
}

export function renameAddonCalls(nodes: Profiler.ProfileNode[]): void {
  const builtIn = nodes.filter(({ callFrame }) => callFrame.url === '');
  const shown = nodes.filter(({ callFrame }) => callFrame.functionName === showAddonCall.name);
  const ours = builtIn.find(({ id }) => shown.some(({ children }) => children?.includes(id)));
  const wrong = ours?.callFrame.functionName;
  for (const { callFrame } of builtIn) if (callFrame.functionName === wrong) callFrame.functionName = NATIVE_CODE;
}
