import type { Order } from './store.js';

export interface Line {
  day: string;
  product: string;
  orders: number;
  cents: number;
  medianCents: number;
}

/** A line for each product on each day. It reads every order, and holds its thread for as long as that takes. */
export function buildReport(orders: Iterable<Order>): Line[] {
  const groups = new Map<string, { day: string; product: string; amounts: number[] }>();
  for (const { at, product, cents } of orders) {
    const day = new Date(at).toISOString().slice(0, 10);
    const group = groups.get(day + product) ?? { day, product, amounts: [] };
    groups.set(day + product, group);
    group.amounts.push(cents);
  }
  return [...groups.values()].map(({ day, product, amounts }) => {
    amounts.sort((a, b) => a - b);
    const middle = (amounts.length - 1) / 2;
    const medianCents = (amounts[Math.floor(middle)] + amounts[Math.ceil(middle)]) / 2;
    return { day, product, orders: amounts.length, cents: amounts.reduce((sum, each) => sum + each), medianCents };
  });
}
