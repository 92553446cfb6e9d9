// Uploads 64 MiB to the port given, again and again, and prints how many times and how fast.
import { once } from 'node:events';
import { connect } from 'node:net';

const body = Buffer.alloc(64 << 20, 'pentaloop ');
const socket = connect(Number(process.argv[2]), '127.0.0.1');
const start = performance.now();
let count = 0;
do {
  socket.write(`POST /upload HTTP/1.1\r\nHost: a\r\nContent-Length: ${body.length}\r\n\r\n`);
  socket.write(body);
  const [reply] = await once(socket, 'data');
  if (!String(reply).endsWith(`\r\n${body.length}`)) throw new Error(`wrong reply: ${reply}`);
  count++;
} while (performance.now() - start < Number(process.env.DURATION_MS));
console.log(JSON.stringify({ count, rate: (count * 1000) / (performance.now() - start) }));
socket.destroy();
