// The parts of node:http's objects that its own server uses, and that have no public form.
import { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

export interface NodeRequest extends IncomingMessage {
  upgrade: boolean;
  /** Somebody has begun to read. */
  _consuming: boolean;
  _readableState: { resumeScheduled: boolean };
  _addHeaderLines(raw: string[], count: number): void;
  /** Reads the rest of the body, and drops it. */
  _dump(): void;
}

export interface NodeResponse extends ServerResponse {
  /** The whole head, once it has been checked and can no longer change. */
  _header: string;
  _headerSent: boolean;
  _closed: boolean;
  _storeHeader(firstLine: string, headers: unknown): void;
}

export const storeHeader = (ServerResponse.prototype as NodeResponse)._storeHeader;

const needDrain = Object.getOwnPropertySymbols(new ServerResponse(new IncomingMessage({} as Socket))).find(
  ({ description }) => description === 'kNeedDrain',
) as symbol;

/** Tells a response that has been asked to wait that it may write again. */
export function drain(res: NodeResponse): void {
  if (!res.writableNeedDrain) return;
  Reflect.set(res, needDrain, false);
  res.emit('drain');
}
