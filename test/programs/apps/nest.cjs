// NestJS, with its decorators applied as tsc's output does it.
require('reflect-metadata');
const { Controller, Get, Module } = require('@nestjs/common');
const { NestFactory } = require('@nestjs/core');

let release;

class Api {
  async held() {
    console.log('held');
    await new Promise((resolve) => (release = resolve));
    return 'finished';
  }
  onModuleDestroy() {
    console.log('destroy');
    setTimeout(release, 50);
  }
  onApplicationShutdown(signal) {
    console.log(`shutdown ${signal}`);
  }
}
Reflect.decorate([Get('held')], Api.prototype, 'held', Object.getOwnPropertyDescriptor(Api.prototype, 'held'));
Reflect.decorate([Controller()], Api);

class Root {}
Reflect.decorate([Module({ controllers: [Api] })], Root);

NestFactory.create(Root, { logger: false }).then((app) =>
  app.enableShutdownHooks().listen(process.env.PORT, '127.0.0.1'),
);
