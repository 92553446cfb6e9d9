/** Sends one Redis command, and gives its reply as a string, or null. */
export async function redis(socket, ...words) {
  await socket.write(
    `*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join('')}`,
  );
  const line = String(await socket.readUntil('\r\n'));
  if (line[0] !== '$') return line.slice(1);
  return line === '$-1' ? null : String(await socket.readExactly(Number(line.slice(1)) + 2)).slice(0, -2);
}
