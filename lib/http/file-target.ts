// What an app asks to have served, and the checks of how it asks.
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { NamedFile } from '../bridge/sender.js';
import type { Request } from '../runtime/request/request.js';
import { invalidApp } from '../runtime/check-app.js';
import type { App, DirRoute } from '../types/app.js';
import { describe, isObject, unknownKey } from '../values.js';
import type { Exchange } from './exchange.js';
import type { OnError } from './failure.js';
import { ReplyHead } from './reply-head.js';

export interface FileSender {
  /** Returns true if the request goes on in a promise. */
  send(exchange: Exchange, request: Request, head: ReplyHead, target: string | Directory, onError: OnError): boolean;
}

/** Undefined unless `value` is a path or a file URL. */
export function toPath(value: unknown): string | undefined {
  const path = value instanceof URL && value.protocol === 'file:' ? fileURLToPath(value) : value;
  return typeof path === 'string' && path !== '' ? path : undefined;
}

/** What relative paths start from. `app` is a file URL, or empty for an app that was given directly. */
export function baseOf(app: string): string {
  return app ? dirname(fileURLToPath(app)) : process.cwd();
}

export function isDirRoute(route: unknown): route is DirRoute {
  return isObject(route) && 'dir' in route;
}

/** A `{ dir }` route. It is also the reply to each of its requests. */
export class Directory {
  /** As a NamedFile has it. Empty for none. */
  readonly index: string;
  readonly head: ReplyHead;
  private readonly root: string;
  private readonly dotfiles: boolean;
  /** How many segments of a path lead to it. */
  private readonly depth: number;
  private resolved: string | undefined;

  constructor(key: string, route: DirRoute) {
    const refuse = (problem: string): Error => invalidApp(`The route "${key}" ${problem}`);
    const unknown = unknownKey(route, ['dir', 'index', 'dotfiles', 'headers']);
    if (unknown) throw refuse(`has an unknown member ${unknown}`);
    if (!key.endsWith('/*')) throw refuse('serves a directory, so it must end in /*');
    const { dir, index = 'index.html', dotfiles = false, headers } = route;
    const root = toPath(dir);
    if (!root) throw refuse(`needs a path or a file URL as its dir, not ${describe(dir)}`);
    if (index !== false && (typeof index !== 'string' || !/^[^./\0][^/\0]*$/.test(index))) {
      throw refuse(`needs a file's name or false as its index, not ${describe(index)}`);
    }
    if (typeof dotfiles !== 'boolean') throw refuse(`needs true or false for dotfiles, not ${describe(dotfiles)}`);
    try {
      this.head = new ReplyHead(200, headers);
    } catch (cause) {
      throw refuse(`has bad headers: ${(cause as Error).message}`);
    }
    this.root = root;
    this.index = Buffer.from(index || '').toString('latin1');
    this.dotfiles = dotfiles;
    this.depth = key.split('/').length - 2;
  }

  rootFrom(base: string): string {
    return (this.resolved ??= resolve(base, this.root));
  }

  /** For a request that its route has matched. */
  folderFor({ path, url }: Request): NamedFile['folder'] {
    let restAt = 0;
    for (let count = 0; count < this.depth; count++) restAt = path.indexOf('/', restAt + 1);
    const queryAt = url.indexOf('?');
    return { path, restAt, query: queryAt < 0 ? '' : url.slice(queryAt), index: this.index, dotfiles: this.dotfiles };
  }
}

/** A mistyped directory would otherwise only show as 404s. */
export function checkDirectories({ routes = {} }: App, base: string): void {
  for (const [key, route] of Object.entries(routes)) {
    if (!isDirRoute(route)) continue;
    const root = resolve(base, toPath(route.dir) ?? '');
    if (statSync(root, { throwIfNoEntry: false })?.isDirectory()) continue;
    throw invalidApp(`The route "${key}" serves ${root}, which is not a directory`);
  }
}
