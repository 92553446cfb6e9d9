import { bus, type BusDescriptors } from '../bridge/bus.js';
import { host } from '../bridge/host.js';
import { Hub } from '../messaging/topics/hub.js';
import type { Settings } from './settings.js';

export interface ServerBus {
  descriptors: BusDescriptors;
  /** Once no worker and no loop is left. */
  close(): void;
}

function create(): ServerBus {
  const descriptors = bus.create();
  return { descriptors, close: () => Object.values(descriptors).forEach((fd) => host.close(fd)) };
}

/** What the apps that run directly on this thread share. */
let direct: (ServerBus & { hub: Hub; users: number }) | undefined;

/** The supervisor only holds the descriptors. Apps on one thread share a bus, as `publish` cannot tell them apart. */
export function openBus({ url, limits }: Settings): ServerBus {
  if (url) return create();
  // This thread is itself a worker of another server.
  if (Hub.current && !direct) {
    const { busMemory, busBell, busRope } = Hub.current.descriptors;
    return { descriptors: { busMemory, busBell, busRope }, close(): void {} };
  }
  if (!direct) {
    const made = create();
    direct = { ...made, hub: Hub.install(made.descriptors, limits.subscriberBytes), users: 0 };
  }
  const shared = direct;
  shared.users++;
  return {
    descriptors: shared.descriptors,
    close(): void {
      if (--shared.users > 0) return;
      direct = undefined;
      shared.hub.close();
      shared.close();
    },
  };
}
