import { attach, block } from '../../support/probe.mjs';

attach({ data: { journal: process.env.JOURNAL } });

export function hold({ name }) {
  block('held');
  // This name stands in the source, and is a value all the same.
  return name === 'root' ? 'refused' : 'ok';
}

export const mountedRouter = (express) => express.Router().get('/teams/:team', (req, res) => res.send('team'));
