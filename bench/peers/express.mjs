import app from '../apps/express.mjs';

app.listen({ host: process.env.HOST, port: Number(process.env.PORT), backlog: 4096 });
