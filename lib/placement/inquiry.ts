import type { Counters } from '../bridge/counters.js';
import { routeBoard, verdictsIn } from '../bridge/route-board.js';
import type { Link } from '../runtime/link.js';
import type { FromWorker } from '../runtime/messages.js';
import type { Inquiry } from '../runtime/stopwatch.js';
import { Judge } from './judge.js';
import { Tracer } from './tracer.js';

/** A worker's part in learning where routes belong. */
export function openInquiry({ memory }: Counters, link: Link, post: (message: FromWorker) => void): Inquiry {
  const judge = new Judge(
    verdictsIn(memory),
    (route, place) => post({ type: 'route', route: routeBoard.nameOf(memory, route), place }),
    // Since the machine started, and so the same in every process.
    () => process.hrtime()[0],
  );
  return new Tracer(judge, link);
}
