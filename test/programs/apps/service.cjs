// An ordinary small service, which knows nothing of copies. It keeps its database and its uploads in $DATA_DIR.
const { randomBytes, scryptSync } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { DatabaseSync } = require('@photostructure/sqlite');
const ExcelJS = require('exceljs');
const express = require('express');
const { rateLimit } = require('express-rate-limit');
const session = require('express-session');
const multer = require('multer');
const cron = require('node-cron');
const prom = require('prom-client');
const { Server } = require('socket.io');

const { DATA_DIR, PORT, EXPORTS_PER_HOUR = 3 } = process.env;
const PRODUCTS = 6000;
const HOUR_MS = 3_600_000;
const hashOf = (password) => scryptSync(password, 'salt', 32).toString('hex');

fs.mkdirSync(DATA_DIR, { recursive: true });
const db = new DatabaseSync(path.join(DATA_DIR, 'shop.db'));
db.exec(`
  PRAGMA busy_timeout = 10000;
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS users (name TEXT PRIMARY KEY, hash TEXT);
  CREATE TABLE IF NOT EXISTS products (id INTEGER PRIMARY KEY, name TEXT, cents INTEGER);
  CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, user TEXT, product INTEGER);
  CREATE TABLE IF NOT EXISTS uploads (user TEXT, name TEXT, size INTEGER);
  CREATE TABLE IF NOT EXISTS exports (user TEXT, orders INTEGER);
  CREATE TABLE IF NOT EXISTS invoices (period TEXT);
  WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < ${PRODUCTS})
    INSERT OR IGNORE INTO products SELECT id, 'Product ' || id, id * 37 % 9000 FROM ids;
`);
db.prepare('INSERT OR IGNORE INTO users VALUES (?, ?)').run('ann', hashOf('secret'));
cron.schedule('* * * * * *', ({ date }) => db.prepare('INSERT INTO invoices VALUES (?)').run(date.toISOString()));

prom.collectDefaultMetrics();
const replies = new prom.Counter({ name: 'shop_replies_total', help: 'Replies', labelNames: ['route', 'status'] });
const exportSeconds = new prom.Histogram({ name: 'shop_export_seconds', help: 'Exports', buckets: [600] });

const app = express();
const io = new Server(app.listen(PORT, '127.0.0.1'));
const sessions = session({ secret: randomBytes(32).toString('hex'), resave: false, saveUninitialized: false });
io.engine.use(sessions);
io.on('connection', (socket) => socket.join(socket.request.session.user ?? 'guests'));

app.get('/health', (req, res) => res.json('ok'));
app.get('/metrics', async (req, res) => res.type(prom.contentType).send(await prom.register.metrics()));
app.use((req, res, next) => {
  res.on('finish', () => replies.inc({ route: req.route?.path ?? 'none', status: res.statusCode }));
  next();
});
app.use(express.json(), sessions);

const product = db.prepare('SELECT * FROM products WHERE id = ?');
app.get('/products/:id', (req, res) => res.json(product.get(req.params.id)));
app.post('/login', (req, res) => {
  const user = db.prepare('SELECT * FROM users WHERE name = ?').get(req.body.name);
  if (user?.hash !== hashOf(req.body.password)) return res.sendStatus(401);
  req.session.regenerate(() => res.json((req.session.user = user.name)));
});

app.use((req, res, next) => (req.session.user ? next() : res.sendStatus(401)));
app.get('/me', ({ session: { user, exports } }, res) => res.json({ user, exports }));
app.post('/logout', (req, res) => req.session.destroy(() => res.sendStatus(204)));
app.post('/orders', ({ session: { user }, body }, res) => {
  const { lastInsertRowid: id } = db
    .prepare('INSERT INTO orders (user, product) VALUES (?, ?)')
    .run(user, body.product);
  io.to(user).emit('order', id);
  res.status(201).json({ id });
});
app.post('/uploads', multer({ dest: path.join(DATA_DIR, 'uploads') }).single('file'), ({ session, file }, res) => {
  db.prepare('INSERT INTO uploads VALUES (?, ?, ?)').run(session.user, file.originalname, file.size);
  io.to(session.user).emit('upload', file.originalname);
  res.status(201).json({ size: file.size });
});

const exportLimit = rateLimit({ windowMs: HOUR_MS, limit: Number(EXPORTS_PER_HOUR) });
app.get('/exports/quota', exportLimit, (req, res) => res.json(req.rateLimit.remaining));
app.get('/exports/catalogue', exportLimit, async (req, res) => {
  const { user } = req.session;
  const end = exportSeconds.startTimer();
  const book = new ExcelJS.Workbook();
  const rows = db
    .prepare('SELECT p.*, count(o.id) AS sold FROM products p LEFT JOIN orders o ON o.product = p.id GROUP BY p.id')
    .all();
  book.addWorksheet('Catalogue').addRows(rows.map(({ id, name, cents, sold }) => [id, name, cents / 100, sold]));
  const bytes = await book.xlsx.writeBuffer();
  db.prepare('INSERT INTO exports SELECT ?, count(*) FROM orders').run(user);
  req.session.exports = (req.session.exports ?? 0) + 1;
  end();
  io.to(user).emit('export', rows.length);
  res.attachment('catalogue.xlsx').send(bytes);
});
