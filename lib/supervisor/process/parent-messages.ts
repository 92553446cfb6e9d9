// A program that was forked has `process.send`, and its `message` events. In a worker process they lead, through the
// supervisor, to the same parent as they would under node.
import type { ChildProcess, SendHandle, Serializable } from 'node:child_process';

const children = new Set<ChildProcess>();
/** What finds the other side gone is of no more use. */
const ignore = (): void => {};

/** Only one process can take a socket over. */
function passDown(message: unknown, handle: unknown): void {
  for (const child of children) {
    child.send(message as Serializable, handle as SendHandle, ignore);
    handle = undefined;
  }
}

function disconnect(): void {
  for (const child of children) if (child.connected) child.disconnect();
}

/** For a child that has been given a channel, because this process has one. */
export function relayParentMessages(child: ChildProcess): void {
  if (children.size === 0) process.on('message', passDown).on('disconnect', disconnect);
  children.add(child);
  child.on('message', (message, handle) => process.send?.(message, handle, undefined, ignore));
  child.on('exit', () => {
    children.delete(child);
    // A listener keeps this process alive.
    if (children.size === 0) process.off('message', passDown).off('disconnect', disconnect);
  });
}
