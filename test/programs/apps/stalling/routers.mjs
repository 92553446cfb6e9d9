// The same routes in each framework, behind middleware that lets the event loop turn. FRAMEWORK chooses.
import { createServer } from 'node:http';
import block from './work.cjs';

const { blockLater, listen, sleep } = block;

async function withExpress(name) {
  const { default: express } = await import(name);
  const members = express.Router();
  members.get('/members/:name', async (req, res) => res.send(await blockLater()));
  const app = express().use(express.json(), (req, res, next) => setImmediate(next));
  app.use('/teams/:team', members);
  app.get('/fast', (req, res) => res.send('fast'));
  app.get('/before', async (req, res) => {
    block();
    await sleep(20);
    res.send('slow');
  });
  app.post('/body', (req, res) => res.send(block()));
  app.get('/timer', (req, res) => setTimeout(() => res.send(block()), 5));
  app.get('/detached', (req, res) => {
    setTimeout(block, 5);
    res.send('soon');
  });
  return createServer(app);
}

const makers = {
  express4: () => withExpress('express4'),
  express: () => withExpress('express'),
  async fastify() {
    const app = (await import('fastify')).default();
    app.addHook('onRequest', (req, reply, done) => void setImmediate(done));
    app.register(async (teams) => teams.get('/members/:name', () => blockLater()), { prefix: '/teams/:team' });
    app.get('/fast', async () => 'fast');
    await app.ready();
    return app.server;
  },
  async koa() {
    const [{ default: Koa }, { default: Router }] = await Promise.all([import('koa'), import('@koa/router')]);
    const members = new Router().get('/members/:name', async (ctx) => (ctx.body = await blockLater()));
    const router = new Router().use('/teams/:team', members.routes()).get('/fast', (ctx) => (ctx.body = 'fast'));
    const app = new Koa().use((ctx, next) => sleep(1).then(next)).use(router.routes());
    return createServer(app.callback());
  },
  async hono() {
    const { Hono } = await import('hono');
    const members = new Hono().get('/members/:name', async (c) => c.text(await blockLater()));
    const app = new Hono().use((c, next) => sleep(1).then(next));
    app.route('/teams/:team', members).get('/fast', (c) => c.text('fast'));
    return process.env.PORT ? (await import('@hono/node-server')).createAdaptorServer({ fetch: app.fetch }) : app;
  },
  async nest() {
    await import('reflect-metadata');
    const { Controller, Get, Module } = await import('@nestjs/common');
    class Api {
      visits = 0;
      member() {
        if (process.env.COUNTS) this.visits++;
        return blockLater();
      }
      fast() {
        return 'fast';
      }
    }
    for (const [name, path] of Object.entries({ member: 'teams/:team/members/:name', fast: 'fast' })) {
      Reflect.decorate([Get(path)], Api.prototype, name, Object.getOwnPropertyDescriptor(Api.prototype, name));
    }
    Reflect.decorate([Controller()], Api);
    const Root = Reflect.decorate([Module({ controllers: [Api] })], class {});
    const app = await (await import('@nestjs/core')).NestFactory.create(Root, { logger: false });
    await app.use((req, res, next) => setImmediate(next)).init();
    return app.getHttpServer();
  },
};

export default listen(await makers[process.env.FRAMEWORK]());
