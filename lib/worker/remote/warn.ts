import { LRUCache } from 'lru-cache';
import { report } from '../../report.js';

const saidAt = new LRUCache<string, number>({ max: 64 });

/** Logs a line, but not again within `quietMs`: what goes wrong here goes wrong for every job. */
export function warn(text: string, quietMs = 10_000): void {
  const now = performance.now();
  if (now - (saidAt.get(text) ?? -Infinity) < quietMs) return;
  saidAt.set(text, now);
  report('%s', text);
}
