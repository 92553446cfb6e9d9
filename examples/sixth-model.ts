// A sixth server model, made of pentaloop/sys: sharded by key. The acceptor reads a connection's first line, and
// hands the socket to the thread that owns that key. So all of a key's state is on one thread, and needs no lock.
// Here the key names a chat room, and what a member sends goes to the others.
//
//   node -r tsx/cjs examples/sixth-model.ts      and then, in two terminals: nc 127.0.0.1 3000
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import * as sys from 'pentaloop/sys';

const SHARDS = 2;
const NAME_BYTES = 128;
const { READABLE } = sys.Events;

const poller = new sys.Poller();

/** Calls `onReady` with each descriptor that has an event. */
function onEvents(onReady: (fd: number) => void): void {
  const events = new Uint32Array(512);
  poller.watch(() => {
    for (let i = 0, count = poller.poll(events); i < count; i++) onReady(events[2 * i]);
  });
}

function runAcceptor(): void {
  const queues = Array.from({ length: SHARDS }, (_, shard) => {
    const queue = sys.Queue.create({ sizeBytes: 64 * 1024 });
    new Worker(__filename, { workerData: { shard, buffer: queue.buffer } });
    return queue;
  });
  // Only a client that has yet to name its room holds a buffer: its descriptor, then the name so far.
  const buffers = new sys.BufferRing({ count: 512, sizeBytes: 4 + NAME_BYTES });
  const arriving = new Map<number, { index: number; end: number }>();
  const listener = sys.listen({ port: Number(process.env.PORT ?? 3000) });

  const admit = (fd: number): void => {
    const index = buffers.acquire();
    if (index < 0) return void sys.close(fd);
    arriving.set(fd, { index, end: buffers.view(index).writeInt32LE(fd) });
    poller.set(fd, READABLE);
  };

  const readName = (fd: number): void => {
    const client = arriving.get(fd)!;
    const bytes = buffers.view(client.index);
    // A byte at a time, so that what follows the name stays in the socket for the shard.
    let result: number;
    while ((result = sys.read(fd, bytes.subarray(client.end, client.end + 1))) > 0 && bytes[client.end] !== 10) {
      client.end++;
    }
    if (result === sys.WOULD_BLOCK) return;
    poller.delete(fd);
    arriving.delete(fd);
    const name = bytes.toString('utf8', 4, client.end).trim();
    const shard = Buffer.from(name).reduce((hash, byte) => (hash * 31 + byte) >>> 0, 0) % SHARDS;
    if (result <= 0 || !queues[shard].tryPush(bytes.subarray(0, client.end))) sys.close(fd);
    buffers.release(client.index);
  };

  poller.set(listener, READABLE);
  onEvents((ready) => {
    if (ready !== listener) readName(ready);
    else for (let fd; (fd = sys.accept(listener)) >= 0; ) admit(fd);
  });
  console.log(`listening on port ${sys.localAddress(listener)?.port}`);
}

async function runShard(shard: number, queue: sys.Queue): Promise<void> {
  const cpus = sys.cpus();
  if (sys.features.pin) sys.pin(cpus[shard % cpus.length]);
  const rooms = new Map<string, Set<number>>();
  const roomOf = new Map<number, string>();
  const chunk = Buffer.alloc(16 * 1024);

  const leave = (fd: number): void => {
    const name = roomOf.get(fd)!;
    const room = rooms.get(name)!;
    room.delete(fd);
    if (room.size === 0) rooms.delete(name);
    roomOf.delete(fd);
    poller.delete(fd);
    sys.close(fd);
  };

  onEvents((fd) => {
    if (!roomOf.has(fd)) return; // dropped earlier in this batch
    const size = sys.read(fd, chunk);
    if (size === sys.WOULD_BLOCK) return;
    if (size <= 0) return leave(fd);
    // A member whose socket is full is dropped, so that it cannot hold up the room.
    for (const other of rooms.get(roomOf.get(fd)!)!) {
      if (other !== fd && sys.write(other, chunk, 0, size) < size) leave(other);
    }
  });

  for (;;) {
    await queue.readable();
    queue.drain((bytes, at, length) => {
      const fd = bytes.readInt32LE(at);
      const name = bytes.toString('utf8', at + 4, at + length).trim();
      rooms.set(name, (rooms.get(name) ?? new Set<number>()).add(fd));
      roomOf.set(fd, name);
      poller.set(fd, READABLE);
      sys.write(fd, Buffer.from(`joined ${name} on shard ${shard}\n`));
    });
  }
}

if (isMainThread) runAcceptor();
else void runShard(workerData.shard, sys.Queue.from(workerData.buffer));
