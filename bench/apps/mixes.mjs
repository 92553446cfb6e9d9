// The routes of the `auto` scenario, behind a router that pentaloop cannot see.
import { setTimeout as sleep } from 'node:timers/promises';
import { burn, HELLO } from './work.mjs';

/** @type {Record<string, () => string>} */
export const heavy = { '/heavy': () => burn(20), '/heavier': () => burn(200) };

/** @type {Record<string, () => string | Promise<string>>} */
export const cheap = { '/': () => HELLO, '/waiting': () => sleep(2, HELLO) };

let onLoop = true;

/** @type {import('../../dist/index.js').App} */
export default {
  init: ({ pool }) => void (onLoop = !pool),
  http({ path, url }) {
    if (path !== '/changing') return (cheap[path] ?? heavy[path])();
    if (url !== path) burn(20);
    return onLoop ? 'loop' : 'pool';
  },
};
