// What the diagnosis of stalls knows of a copy's requests. Each costs it two stores, and the rest is asked at a stall.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Route } from '../monitoring/culprit.js';
import { Diagnosis } from '../monitoring/diagnosis.js';
import { RouteNames } from '../monitoring/route-names.js';
import type { Source } from '../monitoring/source.js';
import { type Target, targetOf } from '../monitoring/callback-request.js';
import { current } from '../node-http/current.js';
import { symbolOf } from '../node-http/node-internals.js';
import type { RouteFigures } from './routes.js';

/** The last so many requests stand for the traffic. */
const RECENT = 128;

interface Connections {
  all(): { socket?: { _httpMessage?: ServerResponse | null } | null }[];
}

/** From the list by which Node enforces a server's timeouts. */
function repliesUnderWay(server: object): ServerResponse[] {
  const key = symbolOf(server, 'http.server.connections');
  const parsers = (key && (Reflect.get(server, key) as Connections | undefined))?.all() ?? [];
  return parsers.flatMap(({ socket }) => socket?._httpMessage ?? []).filter((reply) => !reply.writableEnded);
}

/** Without a regular expression, as `called` demands. */
function pathOfTarget(url: string): string {
  const [bare] = url.split('?')[0].split('#');
  const [, afterScheme] = bare.startsWith('/') ? [] : bare.split('://', 2);
  return afterScheme === undefined ? bare : bare.slice(bare.indexOf('://') + 3 + afterScheme.split('/')[0].length);
}

export class CopyRequests {
  readonly diagnosis: Diagnosis;
  private readonly names: RouteNames;
  private readonly servers = new Set<object>();
  private lastServer: object | undefined;
  private readonly methods: string[] = [];
  private readonly urls: string[] = [];
  private count = 0;

  constructor(
    memory: ArrayBuffer,
    private readonly source: Source,
    private readonly figures: () => RouteFigures | undefined,
  ) {
    this.names = new RouteNames(memory, []);
    this.diagnosis = new Diagnosis(memory, {
      called: () => current.request && this.routeOf(targetOf(current.request)),
      // A program that never stalls, and has no admin port, is spared the reading.
      readSource: () => this.source.read(),
      routeOf: (request) => this.routeOf(request as Target),
      underWay: () =>
        [...this.servers]
          .flatMap(repliesUnderWay)
          .map((reply) => ({ route: this.routeOf(targetOf(reply.req)), isAnswered: () => reply.writableEnded })),
      callThrough: (through) => (current.through = through),
      traffic: () => this.traffic(),
      stopwatch: () => (current.routes ? figures()?.stopwatch : undefined),
    });
  }

  onRequest({ method = '', url = '' }: IncomingMessage, server: object): void {
    if (server !== this.lastServer) this.onServer(server);
    const at = this.count++ % RECENT;
    this.methods[at] = method;
    this.urls[at] = url;
  }

  private onServer(server: object): void {
    this.lastServer = server;
    if (this.servers.has(server)) return;
    this.servers.add(server);
    this.diagnosis.survey(server);
  }

  private nameOf({ method, url }: Target): string {
    return this.names.of({ method, path: pathOfTarget(url) });
  }

  private routeOf(target: Target): Route {
    return { name: this.nameOf(target), number: this.figures()?.identify(target), request: target };
  }

  private traffic(): Map<string, number> {
    const traffic = new Map<string, number>();
    this.urls.forEach((url, at) => {
      const name = this.nameOf({ method: this.methods[at], url });
      traffic.set(name, (traffic.get(name) ?? 0) + this.count / this.urls.length);
    });
    return traffic;
  }
}
