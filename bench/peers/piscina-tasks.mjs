import { HELLO, SLOW_MS, burn } from '../apps/work.mjs';

/** @type {(path: string) => string} */
export const answer = (path) => (path === '/' ? HELLO : burn(SLOW_MS));

/** @type {(payload: string) => string} */
export const pass = (payload) => payload;
