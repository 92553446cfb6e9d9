// An echo server on pentaloop/sys. Like a pipe, it stops reading from a client that it cannot write to.
import * as sys from '../../dist/io/sys/index.js';

const { READABLE, WRITABLE, EDGE } = sys.Events;
const listener = sys.listen({ host: process.env.HOST, port: Number(process.env.PORT) });
const poller = new sys.Poller();
const events = new Uint32Array(512);
const chunk = Buffer.alloc(64 * 1024);
/** @type {Map<number, Buffer>} */
const unsent = new Map();

/** @type {(fd: number) => void} */
function drop(fd) {
  unsent.delete(fd);
  poller.delete(fd);
  sys.close(fd);
}

/** @type {(fd: number, ready: number) => void} */
function serve(fd, ready) {
  const waiting = unsent.get(fd);
  const bytes = waiting ?? chunk;
  const size = waiting?.length ?? sys.read(fd, chunk);
  if (size === sys.WOULD_BLOCK) return;
  if (size <= 0) return drop(fd);
  const sent = sys.write(fd, bytes, 0, size);
  if (sent < 0 && sent !== sys.WOULD_BLOCK) return drop(fd);
  if (sent < size) {
    unsent.set(fd, Buffer.from(bytes.subarray(Math.max(sent, 0), size)));
    poller.set(fd, WRITABLE);
  } else if (waiting || size === chunk.length || ready !== READABLE) {
    // More may be unread, or the end: setting an edge anew reports that.
    unsent.delete(fd);
    poller.set(fd, READABLE | EDGE);
  }
}

poller.set(listener, READABLE);
poller.watch(() => {
  for (let i = 0, count = poller.poll(events); i < count; i++) {
    if (events[2 * i] !== listener) serve(events[2 * i], events[2 * i + 1]);
    else for (let fd; (fd = sys.accept(listener)) >= 0;) poller.set(fd, READABLE | EDGE);
  }
});
