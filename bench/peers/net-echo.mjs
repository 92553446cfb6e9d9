import { createServer } from 'node:net';

createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => socket.destroy()).pipe(socket);
}).listen(Number(process.env.PORT), process.env.HOST);
