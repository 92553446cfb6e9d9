// A slow and a fast operation at one route. API chooses the protocol, and POOL takes the advice to use piscina.
const express = require('express');
const Piscina = require('piscina');
const block = require('./work.cjs');

const pool = process.env.POOL && new Piscina({ filename: require.resolve('./work.cjs'), maxThreads: 1 });
const slow = () => (pool ? pool.run() : block.blockLater());
const fast = () => 'fast';
const app = express().use(express.json());
app.get('/fast', (req, res) => res.send(process.env.PENTALOOP_WORKER_ID));

const apis = {
  async apollo() {
    const { ApolloServer } = require('@apollo/server');
    const typeDefs = 'type Query { slow: String, fast: String }';
    const apollo = new ApolloServer({ typeDefs, resolvers: { Query: { slow, fast } } });
    await apollo.start();
    app.use('/api', require('@as-integrations/express5').expressMiddleware(apollo));
  },
  async trpc() {
    const { router, procedure } = require('@trpc/server').initTRPC.create();
    const { createExpressMiddleware } = require('@trpc/server/adapters/express');
    const procedures = router({ slow: procedure.query(slow), fast: procedure.query(fast) });
    app.use('/api', createExpressMiddleware({ router: procedures }));
  },
  async jsonRpc() {
    app.post('/api', async (req, res) => res.json({ result: await (req.body.method === 'slow' ? slow() : fast()) }));
  },
};
apis[process.env.API]().then(() => block.listen(app));
