// Preloaded. No test sends the hundred equal heads after which lib/node-http/head-layout.ts reads them, so one is enough.
const { HeaderName } = require('../../dist/node-http/header-names.js');

const { layoutFor } = HeaderName.prototype;
HeaderName.prototype.layoutFor = function (...args) {
  this.misses = Infinity;
  return layoutFor.apply(this, args);
};
