// The connection to NATS. No other file loads its client.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type * as Nats from '@nats-io/transport-node';
import { codedError } from '../../errors.js';
import type { BrokerSettings } from '../../runtime/messages.js';
import { credsFileAuthenticator } from './creds-file.js';
import { warn } from './warn.js';

const CONNECT_MS = 3000;
const RECONNECT_MS = 250;
/** After the broker has denied something. Its permissions may be mended without a restart here. */
const DENIED_MS = 2000;
/** A broker that misses three of these is given up, which bounds what can pile up in its socket. */
const PING_MS = 2000;
/** Failures that time may cure, as when the broker is started second. */
const ABSENT = /^(E(CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|TIMEDOUT)|TimeoutError)$/;
const TRACEPARENT = /\r\ntraceparent:[ \t]*([\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2})[ \t]*\r/i;

export type Delivery = Nats.Msg;

interface BrokerEvents {
  /** Subscribes, and publishes to each kind of subject. When the client reconnects, it repeats subscriptions by itself. */
  onConnection(): void;
  onChange(connected: boolean): void;
}

async function loadClient(): Promise<typeof Nats> {
  try {
    return await import('@nats-io/transport-node');
  } catch (cause) {
    const message = 'Remote stages need the NATS client, and it does not load: npm install @nats-io/transport-node@3.3';
    throw codedError('ERR_MISSING_PACKAGE', message, { cause });
  }
}

function isAbsence(error: unknown): boolean {
  // The client rejects with nothing if the other side closes without a word.
  if (!(error instanceof Error)) return true;
  const { code, name } = error as NodeJS.ErrnoException;
  return ABSENT.test(code ?? name) || (error.cause !== undefined && isAbsence(error.cause));
}

export class Broker {
  connected = false;
  private connection: Nats.NatsConnection | undefined;
  /** Why the broker has made the present connection useless. */
  private denial: Error | undefined;
  private closed = false;
  private events!: BrokerEvents;
  private readonly name: string;
  private readonly authenticators: Nats.Authenticator[] = [];

  private constructor(
    private readonly client: typeof Nats,
    private readonly settings: BrokerSettings,
  ) {
    this.name = `the broker at ${settings.servers.join(', ')}`;
    const { nkey, credsFile } = settings.credentials;
    if (nkey !== undefined) this.authenticators.push(client.nkeyAuthenticator(Buffer.from(nkey)));
    if (credsFile !== undefined) this.authenticators.push(credsFileAuthenticator(client, credsFile));
  }

  /** Rejects if the broker turns this client away. One that is not there is waited for in the background. */
  static async open(settings: BrokerSettings): Promise<Broker> {
    const broker = new Broker(await loadClient(), settings);
    try {
      broker.connection = await broker.connect(false);
    } catch (error) {
      if (!isAbsence(error)) {
        throw codedError('ERR_BROKER', `No connection to ${broker.name}: ${(error as Error).message}`);
      }
      warn(`${broker.name} cannot be reached, and is tried until it can`);
    }
    return broker;
  }

  /** The largest message that the broker takes, headers included. */
  get payloadBytes(): number {
    return this.connection?.info?.max_payload ?? 0;
  }

  /** Resolves once the broker has accepted the subscriptions, if it is there. Rejects if it denies anything. */
  async start(events: BrokerEvents): Promise<void> {
    this.events = events;
    events.onChange(false);
    if (this.connection) await this.adopt(this.connection);
    if (this.denial) throw this.denial;
    void this.stayConnected();
  }

  subscribe(subject: string, receive: (delivery: Delivery) => void): Nats.Subscription {
    return (this.connection as Nats.NatsConnection).subscribe(subject, {
      // An error also comes as a status, which is logged.
      callback: (error, delivery) => void (error ?? receive(delivery)),
    });
  }

  /** Without a connection the message is dropped. `head` is that of the request which it serves. */
  publish(subject: string, bytes: Uint8Array, reply?: string, head = ''): void {
    if (!this.connected) return;
    const traceparent = TRACEPARENT.exec(head)?.[1];
    const headers = traceparent === undefined ? undefined : this.client.headers();
    headers?.set('traceparent', traceparent as string);
    this.connection?.publish(subject, bytes, { reply, headers });
  }

  /** Resolves once the broker has all that was sent, or has been lost. */
  async flush(): Promise<void> {
    if (this.connected) await this.connection?.flush().catch(() => {});
  }

  async close(): Promise<void> {
    await this.flush();
    this.connected = false;
    this.closed = true;
    await this.connection?.close();
  }

  private connect(patient: boolean): Promise<Nats.NatsConnection> {
    const { servers, tls, credentials } = this.settings;
    const { user, pass, token } = credentials;
    return this.client.connect({
      name: 'pentaloop',
      servers,
      tls,
      user,
      pass,
      token,
      authenticator: [...this.authenticators],
      timeout: CONNECT_MS,
      waitOnFirstConnect: patient,
      maxReconnectAttempts: -1,
      reconnectTimeWait: RECONNECT_MS,
      ignoreAuthErrorAbort: true,
      pingInterval: PING_MS,
    });
  }

  /** The broker confirms nothing, but any complaint comes before its answer to a flush. */
  private async adopt(connection: Nats.NatsConnection): Promise<void> {
    this.connection = connection;
    this.denial = undefined;
    void this.follow(connection);
    this.connected = true;
    this.events.onConnection();
    await this.flush();
    // The client passes a complaint on through promises.
    await nextTurn();
    if (this.connected) this.events.onChange(true);
  }

  private async stayConnected(): Promise<void> {
    for (;;) {
      // Should the client give up all the same, the worker ends with this, and is replaced.
      const cause = await this.connection?.closed();
      if (cause) throw codedError('ERR_BROKER', `Lost ${this.name}: ${cause.message}`);
      if (this.denial) {
        warn(this.denial.message);
        await sleep(DENIED_MS);
      }
      if (this.closed) return;
      await this.adopt(await this.connect(true));
      if (this.connected) warn(`connected to ${this.name}`, 0);
    }
  }

  private async follow(connection: Nats.NatsConnection): Promise<void> {
    for await (const status of connection.status()) {
      if (status.type === 'error' && status.error instanceof this.client.PermissionViolationError) {
        return this.onDenied(connection, status.error);
      }
      if (status.type === 'error') warn(`${this.name} says: ${status.error.message}`);
      const connected = status.type === 'reconnect';
      if (!connected && status.type !== 'disconnect' && status.type !== 'staleConnection') continue;
      if (connected !== this.connected) warn(`${connected ? 'connected to' : 'lost'} ${this.name}`, 0);
      this.setConnected(connected);
    }
  }

  /** The client forgets a subscription that is denied, so only a new connection can have it again. */
  private async onDenied(
    connection: Nats.NatsConnection,
    { operation, subject }: Nats.PermissionViolationError,
  ): Promise<void> {
    // Without the relay's address, which differs at each start.
    const needed = subject.replace(/\.relay\.\w+\.[\d*]+$/, '.relay.>');
    const action = operation === 'publish' ? 'publish' : 'subscribe';
    this.denial = codedError('ERR_BROKER', `No permission to ${action} to "${needed}": grant it on ${this.name}`);
    this.setConnected(false);
    // Closing would leave any flush that is under way unsettled for ever.
    await connection.flush().catch(() => {});
    await connection.close();
  }

  private setConnected(connected: boolean): void {
    this.connected = connected;
    this.events.onChange(connected);
  }
}
