// Prints the user of each error, and sends nothing.
const Sentry = require('@sentry/node');

Sentry.init({
  dsn: `http://key@127.0.0.1:${process.env.PORT}/1`,
  transport: () => ({ send: async () => ({}), flush: async () => true }),
  beforeSend: ({ user, request }) => console.log(`error ${new URL(request.url).pathname} ${user?.id}`) ?? null,
});

require('node:http')
  .createServer((req, res) => {
    if (req.url === '/ann') Sentry.setUser({ id: 'ann' });
    if (req.url !== '/') Sentry.captureException(new Error(req.url));
    res.end();
  })
  .listen(process.env.PORT, '127.0.0.1');
