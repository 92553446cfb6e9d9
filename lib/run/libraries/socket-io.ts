// Socket.IO's own adapters know the clients of one copy. What is meant for many now also goes to the other copies,
// through the first. The clients of this copy get it at once, as under `node`.
import { createRequire } from 'node:module';
import { setTimeout } from '../../timers.js';
import { type Name, nameOf, sayUnpaired } from './names.js';
import { noteShared } from './notes.js';
import { NOBODY, peers, within } from './peers.js';
import { portable } from './portable.js';
import { stage, whenStarted } from './stage.js';
import type { Class, Method, Methods } from './stores.js';

const LIBRARY = 'socket.io';
/** As long as Socket.IO's adapters for clusters wait. */
const ANSWER_MS = 5000;

interface Namespace {
  name: string;
  adapter: Methods;
  emit: Method;
  /** Of a parent, which stands for all whose names match a pattern. */
  children?: unknown;
}
interface Server {
  _nsps: Map<string, Namespace>;
  adapter(): unknown;
}
interface Options {
  flags?: { local?: boolean; timeout?: number };
}
type Call = [namespace: string, method: string, args: unknown[]];

const detailsOf = ({ id, handshake, rooms, data }: Record<string, unknown>): unknown => ({
  id,
  handshake,
  rooms,
  data,
});

function tooLate(): never {
  throw new Error(`Another copy of the program has not answered Socket.IO in ${ANSWER_MS} ms`);
}

/** Of one server. */
class Relay {
  readonly Adapter: Class;
  private readonly parents = new Map<string, Methods>();
  /** Set while a parent calls its children, since each copy has the children that its own clients have asked for. */
  private isInParent = false;
  private hasJoined = peers.isFirst;
  private readonly acks = new Map<string, Method>();
  private ackCount = 0;

  constructor(
    private readonly server: Server,
    private readonly name: Name,
    private readonly Base: Class,
  ) {
    this.Adapter = this.extend();
    peers.on(name.id, async (from, call: Call) => {
      const onward = peers.isFirst ? this.send(call, from) : [];
      return (await Promise.all([this.apply(call), onward])).flat();
    });
    peers.on(`${name.id} ack`, (_from, ...args: Parameters<Relay['ack']>) => this.ack(...args));
    // An extra copy is often busy and seldom has clients of its own. Until it has, nobody waits for it.
    if (!stage.isExtra) whenStarted(() => this.join());
  }

  addParent(parent: Namespace): void {
    const own: Methods = {};
    for (const [owner, method] of [
      [parent, 'emit'],
      [parent.adapter, 'broadcast'],
    ] as [Methods, string][]) {
      const original = owner[method];
      own[method] = (...args) => {
        this.isInParent = true;
        try {
          return original.apply(owner, args);
        } finally {
          this.isInParent = false;
        }
      };
      owner[method] = (...args) => {
        if (typeof args.at(-1) === 'function' || this.server.adapter() !== this.Adapter)
          return original.apply(owner, args);
        this.tell([parent.name, method, args], method === 'emit' ? {} : (args[1] as Options));
        return own[method](...args);
      };
    }
    this.parents.set(parent.name, own);
  }

  private join(): void {
    if (!this.hasJoined) peers.join(this.name.id);
    this.hasJoined = true;
  }

  private reachesOthers(options: Options): boolean {
    if (this.isInParent || options.flags?.local) return false;
    return peers.isFirst ? peers.others(this.name.id).length > 0 : stage.hasStarted;
  }

  /** Resolves with the answers of all other copies, in one list. */
  private async send(call: Call, except?: number): Promise<unknown[]> {
    const others = peers.isFirst ? peers.others(this.name.id).filter((id) => id !== except) : [0];
    const answers = await Promise.all(others.map((id) => peers.ask<unknown[]>(id, this.name.id, call)));
    if (!peers.isFirst && answers[0] === NOBODY) sayUnpaired(this.name);
    return answers.flatMap((answer) => (answer === NOBODY ? [] : answer));
  }

  private tell(call: Call, options: Options): void {
    // What cannot be encoded there throws here too, to the caller.
    if (this.reachesOthers(options)) this.send(portable(call) as Call).catch(() => {});
  }

  private async gather(call: Call, options: Options): Promise<unknown[]> {
    return this.reachesOthers(options) ? within(this.send(portable(call) as Call), ANSWER_MS, tooLate) : [];
  }

  /** Does for this copy's clients what another copy has done for its own. */
  private async apply([namespace, method, args]: Call): Promise<unknown[]> {
    this.parents.get(namespace)?.[method](...args);
    const adapter = this.server._nsps.get(namespace)?.adapter;
    if (!adapter) return [];
    const run = (...given: unknown[]): unknown => this.Base.prototype[method].apply(adapter, given);
    if (method === 'sockets') return [...((await run(...args)) as Set<string>)];
    if (method === 'fetchSockets') return portable(((await run(...args)) as []).map(detailsOf)) as unknown[];
    if (method !== 'broadcastWithAck') return (run(...args), []);
    const [packet, options, origin, id] = args as [unknown, Options, number, string];
    return new Promise((resolve) => {
      run(
        packet,
        options,
        (count: number) => resolve([count]),
        (response: unknown) => this.ack(origin, id, response),
      );
    });
  }

  private ack(origin: number, id: string, response: unknown): void {
    if (origin === peers.workerId) this.acks.get(id)?.call(this, response);
    else peers.post(peers.isFirst ? origin : 0, `${this.name.id} ack`, origin, id, response);
  }

  /** Tells how many clients of other copies will answer. If a copy does not say, Socket.IO's own timeout ends it. */
  private askClients(namespace: string, packet: unknown, options: Options, onAck: Method): Promise<number> {
    const id = `${process.pid}/${this.ackCount++}`;
    this.acks.set(id, onAck);
    setTimeout(() => this.acks.delete(id), options.flags?.timeout).unref();
    const call = portable([namespace, 'broadcastWithAck', [packet, options, peers.workerId, id]]) as Call;
    return this.send(call).then((counts) => (counts as number[]).reduce((sum, count) => sum + count, 0));
  }

  private extend(): Class {
    const base = this.Base.prototype;
    const Adapter = class extends (this.Base as new () => object) {} as Class;
    const override = (method: string, body: (own: Method, namespace: string, args: unknown[]) => unknown): void => {
      Adapter.prototype[method] = function (...args): unknown {
        return body(base[method].bind(this), (this as { nsp: Namespace }).nsp.name, args);
      };
    };
    override('addAll', (own, _namespace, args) => (this.join(), own.apply(this, args)));
    for (const method of ['broadcast', 'addSockets', 'delSockets', 'disconnectSockets']) {
      override(method, (own, namespace, args) => {
        this.tell([namespace, method, args], args[method === 'broadcast' ? 1 : 0] as Options);
        return own.apply(this, args);
      });
    }
    for (const method of ['sockets', 'fetchSockets']) {
      override(method, async (own, namespace, args) => {
        const lists = await Promise.all([
          own.apply(this, args),
          this.gather([namespace, method, args], args[0] as Options),
        ]);
        const all = (lists as Iterable<unknown>[]).flatMap((list) => [...list]);
        return method === 'sockets' ? new Set(all) : all;
      });
    }
    override('broadcastWithAck', (own, namespace, args) => {
      const [packet, options, onCount, onAck] = args as [unknown, Options, (count: number) => void, Method];
      if (!this.reachesOthers(options)) return own.apply(this, args);
      const others = this.askClients(namespace, packet, options, onAck);
      const addOthers = (count: number): void =>
        void others.then(
          (more) => onCount(count + more),
          () => {},
        );
      return own.call(this, packet, options, addOthers, onAck);
    });
    return Adapter;
  }
}

export function shareBroadcasts(exports: { Server: Class }, path: string): unknown {
  const { Adapter, SessionAwareAdapter } = createRequire(path)('socket.io-adapter') as Record<string, Class>;
  const { prototype } = exports.Server;
  const { adapter, of } = prototype;
  const relays = new WeakMap<object, Relay>();
  // The constructor calls this too. An adapter for Redis or a database is left alone.
  prototype.adapter = function (...args): unknown {
    const [Base] = args as Class[];
    const name = Base && [Adapter, SessionAwareAdapter].includes(Base) ? nameOf(LIBRARY) : undefined;
    if (!name) return adapter.apply(this, args);
    const relay = new Relay(this as Server, name, Base);
    relays.set(this, relay);
    noteShared(LIBRARY, () => adapter.call(this) === relay.Adapter);
    return adapter.call(this, relay.Adapter);
  };
  prototype.of = function (...args): unknown {
    const namespace = of.apply(this, args) as Namespace;
    if (namespace.children) relays.get(this)?.addParent(namespace);
    return namespace;
  };
  return exports;
}
