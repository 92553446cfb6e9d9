// The stack of the code that the inspector has interrupted.
import { findSourceMap } from 'node:module';
import { withoutCheckpoints } from './checkpoints.js';
import { type Frame, mapFrame } from './frames.js';

/** Enough to get from the depths of a library back to the app. */
const MAX_FRAMES = 64;

function callSites(): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = MAX_FRAMES;
    Error.prepareStackTrace = (_, sites) => sites;
    const sites: unknown = new Error().stack;
    // V8 gives text instead, if the app was in the middle of formatting a stack.
    return Array.isArray(sites) ? (sites as NodeJS.CallSite[]) : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function frameOf(site: NodeJS.CallSite): Frame {
  const file = site.getFileName() ?? '';
  const name = site.getFunctionName() ?? '';
  const frame = { name, file, line: site.getLineNumber() ?? 0, column: site.getColumnNumber() ?? 0, mapped: false };
  // The maps of a TypeScript app exist only in the thread that compiled it.
  const map = file === '' ? undefined : findSourceMap(file);
  return map ? mapFrame(frame, map) : frame;
}

/** For a probe's method to call. The first four frames are of this file, that method and the inspector's expression. */
export function appFrames(): Frame[] {
  return withoutCheckpoints(callSites().slice(4).map(frameOf));
}
