import { createServer } from 'node:http';

const link = '</a.css>; rel=preload';
const routes = {
  '/phrase': (req, res) => res.writeHead(200, 'All right').end('body'),
  '/streamed': (req, res) => res.writeHead(299, 'Fine').write('bo', () => res.end('dy')),
  '/hints': (req, res) => {
    res.writeProcessing();
    res.writeEarlyHints({ link, 'X-Hint': 'a' }, () => res.end('body'));
  },
  '/hold': (req, res) => {
    res.writeEarlyHints({ link });
    req.pipe(res);
  },
  '/local': ({ socket }, res) => res.end(JSON.stringify([socket.localAddress, socket.localPort, socket.address()])),
};

export default createServer((req, res) => routes[req.url.replace('%6c', 'l')](req, res)).on(
  'checkContinue',
  (req, res) => {
    if (req.url === '/refuse') return res.writeHead(403).end('no');
    res.writeContinue();
    req.pipe(res);
  },
);
