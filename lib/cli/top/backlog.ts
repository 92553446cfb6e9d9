// Connections that the kernel holds for a server until that accepts them. Those of a stuck program wait here.
import { closeSync, openSync, readSync } from 'node:fs';

const LISTENING = '0A';

/** The kernel lists the listeners first, and there may be very many connections behind them. */
function listenerRows(file: string): string[][] {
  const rows: string[][] = [];
  const buffer = Buffer.alloc(16 * 1024);
  const fd = openSync(file, 'r');
  try {
    let rest = '';
    for (let size; (size = readSync(fd, buffer)) > 0;) {
      const lines = (rest + buffer.toString('latin1', 0, size)).split('\n');
      rest = lines.pop() as string;
      const sockets = lines.map((line) => line.trim().split(/\s+/)).filter(([slot]) => slot.endsWith(':'));
      rows.push(...sockets.filter((fields) => fields[3] === LISTENING));
      if (sockets.some((fields) => fields[3] !== LISTENING)) break;
    }
  } finally {
    closeSync(fd);
  }
  return rows;
}

/** Undefined where the system does not tell, and for a Unix socket. */
export function backlogOf(addresses: string[]): number | undefined {
  const afterColon = (field: string): number => parseInt(field.split(':')[1], 16);
  const listeners = ['/proc/net/tcp', '/proc/net/tcp6']
    .flatMap((file) => {
      try {
        return listenerRows(file);
      } catch {
        return [];
      }
    })
    .filter(([, local]) => addresses.includes(String(afterColon(local))));
  // For a listener, the receive queue is that of connections.
  return listeners.length === 0 ? undefined : listeners.reduce((sum, fields) => sum + afterColon(fields[4]), 0);
}
