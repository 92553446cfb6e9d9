// For scenarios that set one option of serve() against its default.
import { pentaloop } from './subjects.mjs';

/**
 * @param {string} app
 * @param {string} model
 * @param {Record<string, object>} configs
 * @returns {Record<string, import('./types.mjs').Subject>} those, and `default`
 */
export function variants(app, model, configs) {
  // They all run the same few lines of JavaScript, so the brief warm-up treats them alike.
  const entries = Object.entries({ default: {}, ...configs });
  return Object.fromEntries(entries.map(([name, config]) => [name, pentaloop(app, { model, config, compiled: true })]));
}

/**
 * @param {...string} names
 * @returns {Pick<import('./types.mjs').Case, 'subjects' | 'targets'>}
 */
export const againstDefault = (...names) => ({
  subjects: ['default', ...names],
  targets: names.flatMap((subject) => ['rate', 'cpuUs'].map((metric) => ({ subject, metric, peer: 'default' }))),
});
