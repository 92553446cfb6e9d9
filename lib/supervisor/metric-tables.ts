import { host } from '../bridge/host.js';
import { createTable, currentPlace, ownPlace } from '../monitoring/metrics/place.js';
import { Table } from '../monitoring/metrics/table.js';

/** Where the metrics of a server's app lie. */
export class MetricTables {
  readonly fd: number;
  private table: Table | undefined;

  /** An app that is given `directly` has declared its metrics on this thread, often before there was a server. */
  constructor(private readonly directly: boolean) {
    this.fd = directly ? Object.assign(ownPlace(), { served: true }).fd : createTable();
  }

  /** What the page shows. The script that started the server may have metrics too. */
  get shown(): number[] {
    const script = currentPlace();
    return script && !script.served ? [this.fd, script.fd] : [this.fd];
  }

  /** The worker that had this block of counters has ended. */
  retire(block: number): void {
    (this.table ??= new Table(this.fd)).retire(block);
  }

  close(): void {
    if (!this.directly) host.close(this.fd);
  }
}
