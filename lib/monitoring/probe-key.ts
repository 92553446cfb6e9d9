/** Servers that share the calling thread differ in the descriptor of their counters. */
export const probeKey = (counters: number): string => `pentaloop.probe.${counters}`;
