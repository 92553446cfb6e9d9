// The first copy's side of a server in managed mode. A loop has its connections, and gives each request to a copy.
import type { Socket } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { type Channel, type LoopManifest, ports } from '../../bridge/engine.js';
import type { TlsContext } from '../../bridge/tls.js';
import { clearInterval, setImmediate, setInterval, setTimeout } from '../../timers.js';
import { intakeOf, type Listening, tracksConnections } from '../servers.js';
import type { Spreader } from '../spreaders.js';
import type { Watch } from '../watch.js';
import type { LoopCommand, LoopRequest } from './loops.js';
import { type ChannelSource, openManagedPort } from './port.js';
import type { LoopSettings } from './settings.js';

/** How often the server's own timeouts are looked at. */
const SYNC_MS = 1000;

export type SendToLoop = (command: LoopCommand, fds?: number[]) => void;

let turns = 0;

export class ManagedSpreader implements Spreader {
  /** Those that the loop has not been given yet, by copy, and the copies that would take requests from theirs. */
  private readonly channels = new Map<number, Channel>();
  private readonly joined = new Set<number>();
  /** It also keeps the process alive, in the place of the listener and the sockets. */
  private readonly syncing = setInterval(() => this.sync(), SYNC_MS);
  private readonly turn = turns++;
  private told: LoopManifest | undefined;
  private state: 'waiting' | 'open' | 'stopped' = 'waiting';
  private holds = true;
  private activeCount = 0;
  private onPortEnd: (() => void) | undefined;
  private portEnded = false;

  constructor(
    private listening: Listening,
    private readonly settings: LoopSettings,
    private readonly toLoop: SendToLoop,
    private readonly watch: Watch,
  ) {
    const { server } = listening;
    // By then the program has set its timeouts. Meanwhile, connections wait in the backlog.
    const accept = (on: boolean): void => void (on && setImmediate(() => this.open()));
    intakeOf(server).accept = accept;
    accept(!watch.spec.program.supervised);
    server.on('newListener', (event) => event === 'upgrade' && process.nextTick(() => this.sync()));
  }

  sourceFor(workerId: number): ChannelSource | undefined {
    if (this.state === 'stopped') return undefined;
    const channel = ports.createChannel();
    this.channels.get(workerId)?.close();
    this.channels.set(workerId, channel);
    const { compress, sticky, proxyProtocol, limits, timeouts } = this.settings.options;
    return { channel: channel.workerEnd, options: { compress, sticky, proxyProtocol, limits, timeouts } };
  }

  setServing(workerId: number, on: boolean, died = false): void {
    this.joined[on ? 'add' : 'delete'](workerId);
    if (on) this.attachJoined();
    else if (this.told) this.send({ type: died ? 'detach' : 'retire', workerId });
  }

  hold(on: boolean): void {
    this.holds = on;
    this.syncing[on || this.activeCount > 0 ? 'ref' : 'unref']();
  }

  present(credentials: TlsContext): void {
    this.listening = { ...this.listening, credentials };
    if (this.state === 'open') this.tell();
  }

  /** The server has not closed while the loop has a connection, whichever copy that waits for. */
  stopListening(): void {
    const { server } = this.listening;
    const wasOpen = this.state === 'open';
    this.state = 'stopped';
    for (const channel of this.channels.values()) channel.close();
    if (wasOpen) this.send({ type: 'stop' });
    if (wasOpen) server.prependOnceListener('close', () => this.send({ type: 'part' }));
    if (!wasOpen || this.portEnded) return clearInterval(this.syncing);
    this.hold(true);
    server._connections++;
    // The loop may still have requests for it, on sockets that come too late for the program's shutdown to end them.
    const endLater = (socket: Socket): void => {
      if (!server.listening) setTimeout(() => socket.destroy(), this.watch.spec.program.graceMs).unref();
    };
    if (tracksConnections(server)) server.on('connection', endLater);
    this.onPortEnd = () => {
      server.off('connection', endLater);
      clearInterval(this.syncing);
      server._connections--;
      server._emitCloseIfDrained();
    };
  }

  private send(request: LoopRequest, fds?: number[]): void {
    this.toLoop({ ...request, turn: this.turn }, fds);
  }

  private open(): void {
    if (this.state !== 'waiting') return;
    openManagedPort(this.listening, this.sourceFor(0) as ChannelSource, this.watch, {
      countActive: (change) => {
        this.activeCount += change;
        if (!this.holds) this.hold(false);
      },
      onEnd: () => {
        this.portEnded = true;
        this.onPortEnd?.();
      },
    });
    this.state = 'open';
    this.tell();
    this.setServing(0, true);
  }

  private attachJoined(): void {
    for (const workerId of this.state === 'open' ? this.joined : []) {
      const channel = this.channels.get(workerId);
      if (!channel) continue;
      const { memory, bell, rope } = channel.loopEnd;
      this.send({ type: 'attach', workerId }, [memory, bell, rope]);
      this.channels.delete(workerId);
      channel.close();
    }
  }

  private sync(): void {
    if (this.state === 'open' && !isDeepStrictEqual(this.settings.manifestOf(this.listening), this.told)) this.tell();
  }

  private tell(): void {
    const { settings, listening } = this;
    this.told = settings.manifestOf(listening);
    const manifest = { ...this.told, tls: settings.tlsOf(listening) };
    this.send({ type: 'open', config: settings.configOf(listening), manifest }, [listening.fd]);
  }
}
