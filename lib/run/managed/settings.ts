// Makes what a loop has to be told from the options of `run`, and from what the program has set on its server.
import { maxHeaderSize } from 'node:http';
import type { LoopConfig, LoopManifest, StickyKey } from '../../bridge/engine.js';
import type { TlsSettings } from '../../bridge/tls.js';
import { compressSettings } from '../../http/compress/options.js';
import { logSettingsOf } from '../../io/log-settings.js';
import { settingsOf } from '../../node-http/credentials.js';
import { DEFAULT_LIMITS, GiB, KiB, MAX_MS } from '../../rules.js';
import { defaultsIfLoaded } from '../../runtime/tls/defaults.js';
import { encodeProtocols } from '../../runtime/tls/options.js';
import { readServerTls, type ServerTls, tlsForApp } from '../../runtime/tls/server.js';
import { servesHttp2 } from '../../supervisor/http2.js';
import { stickyKeyOf } from '../../supervisor/models/sticky.js';
import { respondersOf } from '../../supervisor/responders.js';
import { given } from '../../values.js';
import type { RunOptions } from '../options.js';
import type { Listening } from '../servers.js';

/** Whoever runs the loop adds its descriptors and its block. */
export type PortableConfig = Omit<LoopConfig, 'block' | 'listeners' | 'named'>;

/** Node has no such limits. These are address space only, until they are used. */
const NO_LIMITS = { bodyBytes: Number.MAX_SAFE_INTEGER, connections: 1_000_000, memoryBytes: GiB };
const MANY_REQUESTS = 200_000;
const HANDSHAKE_MS = 120_000;
/** Node waits this much longer than it tells its clients. */
const KEEP_ALIVE_SLACK_MS = 1000;

export class LoopSettings {
  private readonly tls: ServerTls | undefined;
  private readonly fixed: Pick<LoopConfig, 'accessLog' | 'responders' | 'compress' | 'nghttp2'>;

  /** It checks the options, and reads their files before the program can give up its rights. */
  constructor(
    readonly options: RunOptions,
    private readonly copies: number,
  ) {
    const { tls, accessLog } = options;
    this.tls = tls && readServerTls(tls);
    this.fixed = {
      accessLog: accessLog ? logSettingsOf(accessLog === true ? {} : accessLog, 'accessLog') : undefined,
      responders: respondersOf(options),
      compress: compressSettings(options.compress),
      nghttp2: servesHttp2(options) ? process.versions.nghttp2 : undefined,
    };
  }

  configOf({ server, tls }: Listening): PortableConfig {
    const { limits, timeouts, sticky, proxyProtocol = false } = this.options;
    const isAlone = this.copies === 1;
    return {
      ...this.fixed,
      limits: {
        ...DEFAULT_LIMITS,
        ...NO_LIMITS,
        // A longer head is Node's to refuse.
        headerBytes: Math.min(64 * KiB, Math.max(64, server.maxHeaderSize || maxHeaderSize)),
        inFlight: MANY_REQUESTS,
        queue: isAlone ? MANY_REQUESTS : DEFAULT_LIMITS.queue,
        ...given(limits),
      },
      timeouts: {
        ...{ headMs: 0, idleMs: 0, bodyMs: 0, writeMs: 0, handlerMs: 0, graceMs: 0 },
        handshakeMs: tls?.handshakeMs ?? HANDSHAKE_MS,
        ...given(timeouts),
        // A request gives up on a copy that is stuck only where a later one may reach another.
        stallMs: isAlone ? MAX_MS : (timeouts?.stallMs ?? 0),
      },
      inbox: -1,
      lockStep: false,
      proxyProtocol,
      sticky: isAlone || sticky === undefined ? undefined : { ...(stickyKeyOf(sticky) as StickyKey), ofProgram: true },
    };
  }

  /** What the program may change at any time. */
  manifestOf({ server }: Listening): LoopManifest {
    const { limits, timeouts, accessLog } = this.options;
    const heads = [server.headersTimeout, server.requestTimeout].filter((ms) => ms > 0);
    const keepAliveMs = server.keepAliveTimeout ? server.keepAliveTimeout + KEEP_ALIVE_SLACK_MS : 0;
    // Another copy may have a listener that this one has yet to add.
    const hears = (event: string): boolean => this.copies > 1 || server.listenerCount(event) > 0;
    return {
      routes: [],
      stages: [],
      tcp: undefined,
      websocket: false,
      // The list is the program's, so it is asked before the loop sends a file or a hit.
      guarded: Boolean(server.blockList),
      takeOver: {
        upgrade: hears('upgrade'),
        connect: true,
        // What Node reads by itself would get round those limits, and the log.
        refused: limits?.headerBytes === undefined && limits?.bodyBytes === undefined && !accessLog,
        outlastsClose: true,
      },
      listener: {
        checksContinue: true,
        checksExpectation: true,
        hearsConnections: this.copies === 1,
        hearsErrors: true,
      },
      waits: {
        headMs: timeouts?.headMs ?? (heads.length > 0 ? Math.ceil(Math.min(...heads)) : 0),
        idleMs: timeouts?.idleMs ?? Math.ceil(keepAliveMs),
      },
    };
  }

  tlsOf({ credentials }: Listening): TlsSettings | undefined {
    const http2 = this.fixed.nghttp2 !== undefined;
    if (this.tls) return tlsForApp(this.tls, { tlsDefaults: defaultsIfLoaded() }, http2);
    const own = credentials && settingsOf(credentials);
    return own && http2 ? { ...own, alpn: Buffer.concat([encodeProtocols(['h2']), own.alpn]) } : own;
  }
}
