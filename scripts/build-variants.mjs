// Makes builds of variants.mjs ahead of their tests: build-variants.mjs NAME:TARGET ...
import { buildVariant } from './variants.mjs';

for (const argument of process.argv.slice(2)) {
  const [name, target] = argument.split(':');
  buildVariant(name, target);
}
