/* global Bun */
const server = Bun.serve({
  hostname: process.env.HOST,
  port: Number(process.env.PORT),
  development: false,
  fetch: (req) => void server.upgrade(req, { data: new URL(req.url).pathname }),
  websocket: {
    open: (ws) => ws.data === '/subscribe' && ws.subscribe('all'),
    message: (ws, data) => (ws.data === '/echo' ? ws.send(data) : server.publish('all', data)),
  },
});
