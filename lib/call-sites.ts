/** The caller's stack, the innermost first. */
export function callSites(most: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = most + 1;
    Error.prepareStackTrace = (_, sites) => sites;
    const sites: unknown = new Error().stack;
    // V8 gives text instead, if the program was in the middle of formatting a stack.
    return Array.isArray(sites) ? (sites as NodeJS.CallSite[]).slice(1) : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}
