// An Express site over plain HTTP, with a login, a public page, an event stream and a WebSocket.
const fs = require('node:fs');
const express = require('express');
const session = require('express-session');
const { WebSocketServer } = require('ws');

const pageFor = (user, protocol) => `<!doctype html><link rel="stylesheet" href="/assets/site.css">
<h1>user ${user} over ${protocol}</h1><form method="post" action="/login"><input name="user"></form>
<script>
  const show = ({ data }) => (document.body.appendChild(document.createElement('p')).textContent = data);
  new EventSource('/events').onmessage = show;
  const socket = new WebSocket('wss://' + location.host);
  Object.assign(socket, { onopen: () => socket.send('echo'), onmessage: show });
</script>`;

let calls = 0;
const app = express();
app.get('/prices', (req, res) => res.set('Cache-Control', 'max-age=600').send(`call ${++calls} `.repeat(1000)));
app.get('/events', (req, res) => res.type('text/event-stream').write('data: event\n\n'));
app.get('/stuck', (req, res) => {
  fs.writeSync(1, 'stuck\n');
  while (!fs.existsSync('gate'));
  res.send('free');
});
app.use(session({ secret: 'only for this test', resave: false, saveUninitialized: false, cookie: { secure: true } }));
app.get('/', (req, res) => res.send(pageFor(req.session.user ?? 'nobody', req.protocol)));
app.post('/login', express.urlencoded({ extended: false }), (req, res) => {
  req.session.user = req.body.user;
  res.redirect('/');
});
const server = app.listen(process.env.PORT, '127.0.0.1');
new WebSocketServer({ server }).on('connection', (ws) => ws.on('message', (data) => ws.send(String(data))));
