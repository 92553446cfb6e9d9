// An extra copy's end of a queue. It takes one job, lets its handler begin, and only then looks for the next.
import { writeSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Socket } from 'node:net';
import { host } from '../../bridge/host.js';
import { jobQueue, type QueueReader } from '../../bridge/job-queue.js';
import { encodeMessage } from '../../ipc-channel.js';
import type { NodeServer } from '../../node-http/node-internals.js';
import { interceptEvents, REQUEST_EVENTS } from '../../node-http/requests.js';
import type { Listening } from '../servers.js';
import { setImmediate, setTimeout } from '../../timers.js';
import type { FromHandler } from './messages.js';
import { jobs, TakenJob } from './taken-job.js';

/** All copies wake for a job. One that has others under way leaves it to the idle ones for this long. */
const COURTESY_MS = 2;
const TAKEN = encodeMessage<FromHandler>({ type: 'taken' });

const prepared = new WeakSet<NodeServer>();
let underWay = 0;

export const isIdle = (): boolean => underWay === 0;

function prepare(server: NodeServer): void {
  if (prepared.has(server)) return;
  prepared.add(server);
  interceptEvents(server, (event, first, second) => {
    const job = event === 'timeout' ? jobs.get(first as Socket) : undefined;
    // It is the server of the client's side that hears of it.
    job?.onTimeout();
    if (job || !REQUEST_EVENTS.includes(event)) return job !== undefined;
    const { socket } = first as IncomingMessage;
    const refused = jobs.get(socket)?.onRequest(second as never) === false;
    if (refused) socket.destroy();
    return refused;
  });
}

/** False if the job has been abandoned. */
function claim(fd: number): boolean {
  try {
    writeSync(fd, TAKEN);
    return true;
  } catch {
    host.close(fd);
    return false;
  }
}

export class Taker {
  private readonly reader: QueueReader;

  /** A copy that `standsIn` takes only what the others leave. */
  constructor(
    fd: number,
    private readonly target: Pick<Listening, 'server' | 'tls'>,
    standsIn: boolean,
  ) {
    prepare(target.server);
    const take = (): void => this.take();
    this.reader = jobQueue.openReader(fd, () => (standsIn || !isIdle() ? setTimeout(take, COURTESY_MS) : take()));
    this.reader.wait();
  }

  /** For the first copy, where it is the program's server that keeps the process alive. */
  unref(): this {
    this.reader.unref();
    return this;
  }

  close(): void {
    this.reader.close();
  }

  private take(): void {
    let fd: number;
    do fd = this.reader.take();
    while (fd >= 0 && !claim(fd));
    if (fd < 0) return this.reader.wait();
    underWay++;
    new TakenJob(new Socket({ fd }), this.target, {
      onBegun: () => setImmediate(() => this.take()),
      onEnd: () => underWay--,
    });
  }
}
