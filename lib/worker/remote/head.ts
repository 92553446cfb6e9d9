import { Request } from '../../runtime/request/request.js';
import { MAX_HEAD_BYTES } from '../../stages/wire.js';

const NO_SIGNAL = { signal: new AbortController().signal };
/** For the line that a node puts before it. */
const ORIGIN_BYTES = 4096;

/** Whether a worker can unpack a head that came from the broker. An index that is wrong only cuts out other text. */
export function isSoundHead(packedHead: string): boolean {
  if (packedHead.length > MAX_HEAD_BYTES - ORIGIN_BYTES) return false;
  try {
    Request.unpack(packedHead, NO_SIGNAL);
    return true;
  } catch {
    return false;
  }
}
