// NestJS with its throttler. The decorators are applied as tsc's output does it.
module.exports = async ({ common: { Controller, Get, Module }, core, throttler }) => {
  class Api {
    pid() {
      return process.pid;
    }
    limited() {
      return 0;
    }
  }
  const decorate = (name, ...decorators) =>
    Reflect.decorate(decorators, Api.prototype, name, Object.getOwnPropertyDescriptor(Api.prototype, name));
  decorate('pid', Get(':where/pid'), throttler.SkipThrottle());
  decorate('limited', Get(':where/limited'));
  Reflect.decorate([Controller()], Api);

  class Root {}
  const imports = [throttler.ThrottlerModule.forRoot([{ ttl: 600_000, limit: 2 }])];
  const providers = [{ provide: core.APP_GUARD, useClass: throttler.ThrottlerGuard }];
  Reflect.decorate([Module({ imports, providers, controllers: [Api] })], Root);
  await (await core.NestFactory.create(Root, { logger: false })).listen(process.env.PORT, '127.0.0.1');
};
