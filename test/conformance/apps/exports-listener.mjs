import { common, rows, type } from './exports.mjs';

export default {
  ...common,
  async listener(req, res) {
    const closed = new AbortController();
    res.on('close', () => closed.abort());
    res.setHeader('Content-Type', type(req.url));
    for await (const row of rows(closed.signal)) res.write(row);
    res.end();
  },
};
