// Socket.IO, ws and express-session on one server, each with its state in memory.
const { createServer } = require('node:http');
const express = require('express');
const session = require('express-session');
const { Server } = require('socket.io');
const { WebSocketServer } = require('ws');

const copy = process.env.PENTALOOP_WORKER_ID ?? String(process.pid);
const app = express().get('/copy', (req, res) => res.send(copy));
app.use(session({ secret: 'only for this test', resave: false, saveUninitialized: false }));
app.get('/visit', (req, res) => res.json({ copy, visits: (req.session.visits = (req.session.visits ?? 0) + 1) }));
app.get('/login', (req, res) => req.session.regenerate(() => res.json((req.session.visits = 100))));
const server = (module.exports = createServer(app));
if (require.main === module) server.listen(process.env.PORT, '127.0.0.1');

const io = new Server(server, { destroyUpgrade: false });
io.on('connection', (socket) => socket.on('ask', (answer) => answer({ copy, transport: socket.conn.transport.name })));

const plain = new WebSocketServer({ noServer: true, perMessageDeflate: true });
server.on('upgrade', (req, socket, head) => {
  if (req.url !== '/ws') return;
  plain.handleUpgrade(req, socket, head, (ws) => ws.on('message', (data, binary) => ws.send(data, { binary })));
});
