import { call, defineApp } from 'pentaloop';

let runningAs = '';

export default defineApp({
  init({ model }) {
    runningAs = model;
  },
  routes: { 'GET /:word': async (req) => `${await call('shout', req.params.word)} from ${runningAs}` },
  stages: { shout: { handle: (word: unknown): string => String(word).toUpperCase() } },
});
