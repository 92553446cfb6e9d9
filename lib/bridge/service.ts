import { nativePart } from './addon.js';

/** What a command needs to be a service: see native/sys/service.h. */
interface Service {
  /** `environment` has NAME=value. */
  replaceProcess(args: string[], environment: string[], keptFds: number[]): never;
  relaySignals(child: number): void;
  lastEndingSignal(): number;
  reapOrphans(own: number): void;
  sendDatagram(name: string, text: string): void;
}

export const service = nativePart<Service>('service');
