// Parses lines of JSON, adds a checksum to each record, and compresses the result.
// Under seda each stage has its own queue and workers. Every other model gives the same replies.
//
// pentaloop serve examples/pipeline.ts --model seda
// printf '{"a":1}\n{"b":2}\n' | curl --compressed --data-binary @- localhost:3000/records
import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { defineApp, forward, type Reply } from 'pentaloop';

function parse(text: string): Reply {
  const records: unknown[] = [];
  for (const [index, line] of text.split('\n').entries()) {
    // trim() also drops the CR and the byte order mark that some editors write.
    const json = line.trim();
    try {
      if (json !== '') records.push(JSON.parse(json));
    } catch {
      // Any stage can reply, which ends the request there.
      return { status: 400, json: { error: `line ${index + 1} is not JSON` } };
    }
  }
  return forward('hash', records);
}

function hash(records: unknown[]): Reply {
  const lines = records.map((record) => {
    const sha256 = createHash('sha256').update(JSON.stringify(record)).digest('hex');
    return `${JSON.stringify({ record, sha256 })}\n`;
  });
  return forward('compress', lines.join(''));
}

function compress(text: string): Reply {
  return { headers: { 'content-type': 'application/x-ndjson', 'content-encoding': 'gzip' }, body: gzipSync(text) };
}

export default defineApp({
  routes: {
    'POST /records': async (req) => forward('parse', await req.text()),
  },
  stages: {
    parse: { handle: parse, workers: 1 },
    hash: { handle: hash, workers: { min: 1, max: 2 } },
    // Under overload, requests are refused with a 503 so that those which are served stay quick.
    compress: { handle: compress, workers: { min: 1, max: 4 }, queue: 256, targetP90Ms: 200 },
  },
});
