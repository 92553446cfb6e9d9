import fs from 'node:fs';
import path from 'node:path';
import { scratch } from './scratch.mjs';
import { until } from './until.mjs';

/** Lets a test see what an app's workers did, and decide when they go on. The app's side is probe.mjs. */
export class Journal {
  constructor(t) {
    this.dir = scratch(t, { events: '' });
  }

  /** The notes of `event` that have the given fields, oldest first. Without `event`, those of every kind. */
  all(event, fields = {}) {
    const wanted = Object.entries(event === undefined ? fields : { event, ...fields });
    const lines = fs.readFileSync(path.join(this.dir, 'events'), 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter((note) => wanted.every(([key, value]) => note[key] === value));
  }

  /** The names of the events that have the given fields, oldest first. */
  events(fields) {
    return this.all(undefined, fields).map(({ event }) => event);
  }

  /** Waits for the first such note. */
  seen(event, fields = {}) {
    return until(() => this.all(event, fields)[0], `the app to note ${event} ${JSON.stringify(fields)}`);
  }

  open(gate) {
    fs.writeFileSync(path.join(this.dir, `gate-${gate}`), '');
  }
}
