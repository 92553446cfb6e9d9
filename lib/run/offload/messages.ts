// An offloaded request is a job. It has a socket of its own, between the copy that has the client's connection and the
// extra copy that runs the handler, so its body and its reply wait for nothing but their own reader.
import type { Description } from '../../bridge/run.js';
import type { SocketState } from './socket-state.js';

export interface JobHead {
  type: 'head';
  /** As a client could have sent it, in Latin-1. */
  text: string;
  description: Description | undefined;
  timeoutMs: number;
  state: SocketState;
  /** Of the client's connection so far. */
  bytesRead: number;
  bytesWritten: number;
  /** The client has had its 100 Continue. */
  continued: boolean;
  /** The connection has reached the server's `maxRequestsPerSocket`. */
  last: boolean;
}

/** How far a reply has come. It `closes` the connection if nothing else would show where it ends, or if it says so. */
export interface Progress {
  status: number;
  closes: boolean;
}

/** `fin` is the client's. The end of the job's socket says that the request is over, or abandoned. */
export type ToHandler = JobHead | { type: 'data'; bytes: Uint8Array; bytesRead: number } | { type: 'fin' };

export type FromHandler =
  | { type: 'taken' }
  /** It only shows its sender whether the other side is still there. */
  | { type: 'probe' }
  /** What the program has changed on `req.socket`. */
  | { type: 'state'; state: SocketState }
  /** Exactly as Node has written them. There is no `progress` before the final head. */
  | { type: 'data'; bytes: Uint8Array; progress: Progress | undefined }
  | { type: 'finish'; progress: Progress }
  /** The request has been read too. Until the other side closes, the program can still end the client's socket. */
  | { type: 'done' }
  | { type: 'fin' }
  | { type: 'destroy'; resets: boolean }
  /** The socket has been idle too long. `heard` says that `req` or `res` had a listener for that. */
  | { type: 'timeout'; heard: boolean };
