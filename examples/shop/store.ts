// From Node 22 on, node:sqlite has the same class.
import { DatabaseSync } from '@photostructure/sqlite';

export interface Product {
  name: string;
  cents: number;
}

export interface Order {
  id: number;
  product: string;
  quantity: number;
  cents: number;
  /** Milliseconds since 1970. */
  at: number;
}

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS products (name TEXT PRIMARY KEY, cents INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product TEXT NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    cents INTEGER NOT NULL,
    at INTEGER NOT NULL
  );
  CREATE INDEX IF NOT EXISTS orders_by_time ON orders (at);
  INSERT OR IGNORE INTO products VALUES ('coffee', 1250), ('cup', 900), ('kettle', 4500), ('tea', 640);`;

const BUSY = 5;
const WAIT_MS = 5000;

export class Store {
  private readonly db: InstanceType<typeof DatabaseSync>;
  private readonly statements = new Map<string, ReturnType<typeof this.db.prepare>>();

  constructor(file: string) {
    this.db = new DatabaseSync(file, { timeout: WAIT_MS });
    this.useWal();
    this.db.exec(`PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE; ${SCHEMA} COMMIT;`);
  }

  products(): Product[] {
    return this.sql('SELECT * FROM products ORDER BY name').all();
  }

  order(id: number): Order | undefined {
    return this.sql('SELECT * FROM orders WHERE id = ?').get(id);
  }

  allOrders(): Iterable<Order> {
    return this.sql('SELECT * FROM orders ORDER BY at').iterate();
  }

  /** Undefined if there is no such product. */
  addOrder(product: string, quantity: number): Order | undefined {
    const insert = `INSERT INTO orders (product, quantity, cents, at)
      SELECT name, :quantity, cents * :quantity, :at FROM products WHERE name = :product RETURNING *`;
    return this.sql(insert).all({ product, quantity, at: Date.now() })[0];
  }

  /** Returns how many. */
  deleteSomeBefore(at: number): number {
    const some = 'SELECT id FROM orders WHERE at < ? LIMIT 500';
    return Number(this.sql(`DELETE FROM orders WHERE id IN (${some})`).run(at).changes);
  }

  close(): void {
    this.db.close();
  }

  /** Lets the report read while orders are written. All workers ask at once, and here SQLite refuses rather than waits. */
  private useWal(): void {
    for (const deadline = Date.now() + WAIT_MS; ;) {
      try {
        return this.db.exec('PRAGMA journal_mode = WAL');
      } catch (error) {
        if ((error as { errcode?: number }).errcode !== BUSY || Date.now() > deadline) throw error;
      }
    }
  }

  private sql(text: string): ReturnType<typeof this.db.prepare> {
    const statement = this.statements.get(text) ?? this.db.prepare(text);
    this.statements.set(text, statement);
    return statement;
  }
}
