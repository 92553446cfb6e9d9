// A node:http server with ws and a tunnel, which tells what it was told through diagnostics_channel.
import { subscribe } from 'node:diagnostics_channel';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

const server = createServer((req, res) => res.end(`started ${res.started}, finished ${finished}`));
let finished = 0;
subscribe('http.server.request.start', ({ request, response, socket, server: given }) => {
  response.started = given === server && socket === request.socket && socket.server === server;
});
subscribe('http.server.response.finish', () => finished++);

new WebSocketServer({ server, path: '/ws' }).on('connection', (ws, req) => {
  ws.send(req.socket.remoteAddress);
  ws.on('message', (data, binary) => ws.send(data, { binary }));
});
server.on('connect', (req, socket, early) => {
  socket.write(`HTTP/1.1 200 ${req.url}\r\n\r\n${early}`);
  socket.pipe(socket);
});

export default server;
