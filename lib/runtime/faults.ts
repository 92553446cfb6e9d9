import { getSystemErrorName } from 'node:util';
import { Fault } from '../bridge/layout.js';
import { codedError, type CodedError } from '../errors.js';

const FAULTS = new Map<number, [code: string, message: string, status?: number]>([
  [Fault.ClientGone, ['ERR_CLIENT_GONE', 'The client has gone', 400]],
  [Fault.BadBody, ['ERR_BAD_BODY', "The request's chunked body is malformed", 400]],
  [Fault.BodyTooLarge, ['ERR_BODY_TOO_LARGE', "The request's body is larger than limits.bodyBytes", 413]],
  [Fault.BodyTimeout, ['ERR_BODY_TIMEOUT', "The request's body stalled for timeouts.bodyMs", 408]],
  [Fault.BadFrame, ['ERR_BAD_FRAME', 'The connection ended in the middle of a message']],
  [Fault.FrameTooLarge, ['ERR_FRAME_TOO_LARGE', 'A message is larger than limits.frameBytes']],
  [Fault.Overloaded, ['ERR_STAGE_OVERLOADED', 'The work was refused under load', 503]],
  [Fault.WorkerDied, ['ERR_WORKER_DIED', 'The worker died']],
]);

/** The error for what the loop reports: a Fault, or a negative errno. */
export function faultError(fault: number, stage?: string): CodedError {
  const known = FAULTS.get(fault);
  if (!known) {
    const code = getSystemErrorName(fault);
    return codedError(code, `The connection failed: ${code}`);
  }
  const [code, message, status] = known;
  return codedError(code, stage === undefined ? message : `${message}, in stage "${stage}"`, { status });
}

export const clientGone = (): Error => faultError(Fault.ClientGone);
