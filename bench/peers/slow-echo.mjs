// Stands for a database: it answers each message after 5 ms, and uses no CPU meanwhile.
import { createServer } from 'node:net';

createServer({ noDelay: true }, (socket) => {
  socket.on('data', (message) => setTimeout(() => socket.write(message), 5));
  socket.on('error', () => socket.destroy());
}).listen(Number(process.env.PORT), process.env.HOST);
