// Serves the folder $DIR. With $COPY, it does so without sendfile: from bytes that it has read at its start.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const { DIR, COPY } = process.env;

/** @returns {import('../../dist/index.js').Handler} */
function fromMemory() {
  const files = new Map(readdirSync(DIR).map((name) => [name, readFileSync(join(DIR, name))]));
  return (req) => files.get(req.params['*']);
}

export default { routes: { 'GET /*': COPY ? fromMemory() : { dir: DIR } } };
