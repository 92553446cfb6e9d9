// Where each request needs its copy picked, a port belongs to a native thread, the front. It passes the bytes on over
// Unix sockets, to the first copy as to the others.
import { mkdtempSync, rmSync } from 'node:fs';
import { maxHeaderSize } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type NativeFront, run, type Steering, type SteeringPlan } from '../bridge/run.js';
import { invalidOption } from '../rules.js';
import type { NodeServer } from '../node-http/node-internals.js';
import { type Listening, openLinkPort } from './servers.js';
import type { Spreader } from './spreaders.js';
import { clearInterval, setImmediate, setInterval } from '../timers.js';
import type { Watch } from './watch.js';

/** Of macOS, which has the least, less the name of a socket. */
const MOST_FOLDER_BYTES = 103 - 16;
/** Node's limit leaves out the separators, and it is Node that has to refuse. */
const HEAD_SLACK = 2;
const SYNC_MS = 1000;

function makeFolder(): string {
  try {
    const prefix = join(tmpdir(), 'pentaloop-');
    if (Buffer.byteLength(`${prefix}XXXXXX`) > MOST_FOLDER_BYTES) throw new Error(`${tmpdir()} is too long a path`);
    return mkdtempSync(prefix);
  } catch (error) {
    throw invalidOption(
      `The option sticky, and the models amped and seda, need a folder for sockets. Set TMPDIR: ${(error as Error).message}`,
    );
  }
}

/** A copy sees no request before its head is whole, so until then the front keeps both of Node's limits. */
function headMsOf({ headersTimeout, requestTimeout }: NodeServer): number {
  const limits = [headersTimeout, requestTimeout].map(Number).filter((ms) => ms > 0);
  return limits.length === 0 ? 0 : Math.min(...limits);
}

export class Fronts {
  readonly folder = makeFolder();
  private readonly steering: Steering;
  private readonly open = new Set<NativeFront>();
  private count = 0;

  constructor(private readonly plan: SteeringPlan) {
    this.steering = run.createSteering(plan);
    process.on('exit', () => {
      for (const front of this.open) front.close();
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  openFor(listening: Listening, watch: Watch): Spreader {
    const { server, fd, tls, credentials } = listening;
    const number = this.count++;
    const copies = Array.from({ length: this.plan.spread }, (_, id) => join(this.folder, `${number}.${id}`));
    const port = openLinkPort(listening, copies[0], watch);
    const front = this.steering.openFront({
      listener: fd,
      tls: credentials,
      handshakeMs: tls?.handshakeMs ?? 0,
      headMs: headMsOf(server),
      headBytes: (server.maxHeaderSize || maxHeaderSize) * HEAD_SLACK,
      copies,
    });
    this.open.add(front);
    const sync = (): void => front.setTimeouts(headMsOf(server), Number(server.keepAliveTimeout));
    const syncing = setInterval(sync, SYNC_MS).unref();
    // By then the program has set its timeouts.
    setImmediate(sync);
    return {
      sourceFor: (workerId) => ({ path: copies[workerId] }),
      // The front finds that out as it connects.
      setServing: () => {},
      hold: (on) => port.hold(on),
      present: (next) => front.present(next),
      closeConnections: (idleOnly) => front.closeClients(idleOnly),
      stopListening: () => {
        clearInterval(syncing);
        front.stopListening();
      },
      closeIfDrained: () => {
        if (front.hasConnections()) return false;
        front.close();
        this.open.delete(front);
        port.stopListening();
        return true;
      },
    };
  }
}
