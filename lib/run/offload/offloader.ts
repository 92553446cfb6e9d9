// Picks the requests of one server that leave this copy, and keeps them from the program's listeners.
import { type Channel, channel } from 'node:diagnostics_channel';
import type { IncomingMessage } from 'node:http';
import { Place, routeRegistry, VERDICT_WORDS, verdictsIn } from '../../bridge/route-registry.js';
import type { NodeServer, NodeSocket } from '../../node-http/node-internals.js';
import { interceptEvents, offloaders, REQUEST_EVENTS } from '../../node-http/requests.js';
import { handleOf } from '../../node-http/socket.js';
import type { Watch } from '../watch.js';
import { matcher } from './matcher.js';
import { JobQueue } from './queue.js';
import { type Offloaded, SentJob } from './sent-job.js';
import { jobs } from './taken-job.js';

/** Under `auto`, where the copies have learned that a request's route belongs. */
function verdicts({ counters, table, block, spec }: Watch): (method: string, url: string) => number {
  const tally = routeRegistry.openTally(counters, block, spec.program.pins, true);
  const words = verdictsIn(table.memory);
  return (method, url) => Atomics.load(words, tally.identify(method, url) * VERDICT_WORDS);
}

const chosen = new WeakMap<object, Offloaded>();

/** The copy that runs a request tells tracers of it, and counts it. */
function hideFromChannels(): void {
  function publish(this: Channel, message: { request: IncomingMessage }): void {
    if (!chosen.has(message.request)) (Object.getPrototypeOf(this) as Channel).publish.call(this, message);
  }
  for (const name of ['request.start', 'response.created', 'response.finish']) {
    Object.assign(channel(`http.server.${name}`), { publish });
  }
}

function divertEvents(server: NodeServer): void {
  hideFromChannels();
  interceptEvents(server, (event, first, second, rest) => {
    const req = first as IncomingMessage;
    const offloaded = chosen.get(req);
    if (!offloaded) return false;
    if (event === 'upgrade') new SentJob(offloaded, req, second as NodeSocket, undefined, rest as Buffer);
    else if (REQUEST_EVENTS.includes(event)) new SentJob(offloaded, req, req.socket as NodeSocket, second as never);
    else return false;
    return true;
  });
}

/** `fds` are the server's queues: that for heavy requests and, under `auto`, that for routes on trial. */
export function offload(server: NodeServer, fds: number[], watch: Watch, onLongWait: () => void): void {
  const { program } = watch.spec;
  const count = (name: 'queued' | 'requests' | 'status5xx' | 'refusals', change = 1): void =>
    void (watch.table.cell(watch.block, name)[0] += change);
  const owner = { limit: program.queueLimit, onLongWait, countWaiting: (change: number) => count('queued', change) };
  const [heavy, onTrial] = fds.map((fd) => new JobQueue(fd, owner));
  const onAnswered = (status: number): void => {
    count('requests');
    count('status5xx');
    if (status === 503) count('refusals');
  };
  let matches: ReturnType<typeof matcher> | undefined;
  const placeOf = program.model === 'auto' ? verdicts(watch) : undefined;
  const queueFor = ({
    method = '',
    url = '',
    upgrade,
  }: IncomingMessage & { upgrade?: boolean }): JobQueue | undefined => {
    // Not before the first request, as a program may listen before it has a router.
    matches ??= matcher(program.pins, server);
    if (matches(method, url)) return heavy;
    // A connection that the program takes over would stay in the pool for good.
    const place = placeOf && !upgrade ? placeOf(method, url) : Place.Loop;
    return place === Place.Loop ? undefined : place === Place.Pool ? heavy : onTrial;
  };

  if (!offloaders.has(server)) divertEvents(server);
  offloaders.set(server, (req) => {
    const queue = queueFor(req);
    // It has come out of the queue, to a first copy that stands in for the extra ones.
    if (!queue || jobs.has(req.socket)) return false;
    chosen.set(req, { queue, description: handleOf(req.socket)?.description, onAnswered });
    return true;
  });
}
