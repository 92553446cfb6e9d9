// 20 KB of JSON, which differs from one reply to the next.
const items = Array.from({ length: 180 }, (_, n) => ({
  id: n,
  sku: `SKU-${(n * 7919) % 10_007}`,
  name: `Item number ${n}`,
  price: ((n * 37) % 1000) / 10,
  tags: ['new', n % 2 ? 'sale' : 'gift'],
  inStock: n % 3 > 0,
}));
let serial = 0;

export const catalogue = () => ({ serial: serial++, items });

export default { routes: { 'GET /': () => ({ json: catalogue() }) } };
