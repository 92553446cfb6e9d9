import { nativePart } from './addon.js';

/** The socket by which a command reaches a running server: see native/sys/control.h. */
interface Control {
  /** For this process, once. Returns the descriptor. */
  listen(): number;
  connect(pid: number): number;
  /** As the kernel says. `pid` is 0 where it does not. */
  peerOf(fd: number): { uid: number; pid: number };
}

export const control = nativePart<Control>('control');
