// Where the copies of a program find each other: a folder of Unix sockets that only this user can enter. Each copy
// makes the same calls to listen(), so what a call asks for names its server in all of them.
import { createHash } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Endpoint } from '../bridge/run.js';
import type { ListenArguments } from './node-internals.js';

/** Later calls for any free port are not part of a program's start, so the copies do not make them in step. */
const MOST_ANY_PORTS = 32;

export class Places {
  private anyPorts = 0;

  constructor(readonly folder: string) {}

  /** Undefined for a server that no other copy can be known to have. */
  keyOf([address, port, , , fd]: ListenArguments): string | undefined {
    const anyPort = !port && fd === undefined;
    if (anyPort && ++this.anyPorts > MOST_ANY_PORTS) return undefined;
    const asked = JSON.stringify([address, port, fd, anyPort && this.anyPorts]);
    // The path of a socket has little room.
    return createHash('sha256').update(asked).digest('hex').slice(0, 10);
  }

  socketOf(key: string, workerId: number): string {
    return join(this.folder, `${key}.${workerId}`);
  }

  /** The first copy tells the others what address() gives. */
  publish(key: string, address: Endpoint): void {
    const file = join(this.folder, key);
    writeFileSync(`${file}.new`, JSON.stringify(address));
    renameSync(`${file}.new`, file);
  }

  addressOf(key: string): Endpoint | undefined {
    try {
      return JSON.parse(readFileSync(join(this.folder, key), 'utf8')) as Endpoint;
    } catch {
      return undefined;
    }
  }
}
