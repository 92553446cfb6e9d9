const { hashSync } = require('@node-rs/bcrypt');

require('node:http')
  .createServer((req, res) => {
    const hash = req.url === '/hash' ? hashSync('password', 13) : '';
    res.end(hash);
  })
  .listen(process.env.PORT, '127.0.0.1');
