import fc from 'fast-check';

/** Checks `predicate` on generated values. The seed is fixed unless PENTALOOP_SEED names another. */
export async function holds(t, numRuns, arbitraries, predicate) {
  const seed = Number(process.env.PENTALOOP_SEED ?? 1);
  // Shrinking a case that hangs would take a timeout for each step.
  const check = fc.assert(fc.asyncProperty(...arbitraries, predicate), { seed, numRuns, endOnFailure: true });
  await t.resolves(check, `holds for ${numRuns} cases`);
}

/** Places for `writeCut`. */
export const cutPoints = fc.array(fc.nat(1 << 20), { maxLength: 6 });
