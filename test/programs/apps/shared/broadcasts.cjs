// Socket.IO, with routes that reach its clients in each way.
class Money {
  toJSON() {
    return '5 €';
  }
}

module.exports = ({ express, sockets: { Server } }) => {
  const routes = express.Router();
  const io = new Server(express().use(['/here', '/there'], routes).listen(process.env.PORT, '127.0.0.1'));
  const teams = io.of(/^\/team-\d+$/);
  for (const namespace of [io, io.of('/admin'), teams]) {
    namespace.on('connection', (socket) => {
      socket.data.name = socket.handshake.auth.name;
      socket.join(socket.data.name);
      socket.on('pid', (answer) => answer(process.pid));
      socket.on('shout', () => socket.broadcast.emit('news', `from ${socket.data.name}`));
    });
  }
  routes.get('/pid', (req, res) => res.json(process.pid));
  routes.get('/emit', (req, res) => {
    io.emit('news', { bytes: Buffer.from([1, 2]), price: new Money(), at: new Date(0), skipped() {} });
    io.to('ann').emit('news', 'room');
    io.except('ann').emit('news', 'except');
    io.of('/admin').emit('news', 'admin');
    teams.emit('news', 'teams');
    io.in('bob').socketsJoin('late');
    io.to('late').emit('news', 'joined');
    for (const namespace of [io, io.of('/admin')]) namespace.emit('news', 'end');
    teams.except('nobody').emit('news', 'end');
    res.json(0);
  });
  routes.get('/names', async (req, res) => res.json((await io.fetchSockets()).map(({ data }) => data.name).sort()));
  routes.get('/roll', async (req, res) => res.json((await io.timeout(30_000).emitWithAck('roll')).sort()));
  routes.get('/kick', (req, res) => res.json(io.in('bob').disconnectSockets() ?? 0));
};
