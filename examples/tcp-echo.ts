// pentaloop serve examples/tcp-echo.ts
// nc localhost 3000
import { defineApp, type App } from 'pentaloop';

interface Session {
  lines: number;
}

const app: App<Session> = {
  tcp: {
    framing: 'line',
    open(conn) {
      conn.data = { lines: 0 };
      conn.send('Each line comes back. Type "quit" to leave.');
    },
    message(line, conn) {
      if (line.toString() === 'quit') return conn.end(`Lines echoed: ${conn.data.lines}\n`);
      conn.data.lines++;
      return line;
    },
  },
};

export default defineApp(app);
