// A registry on loopback that holds pentaloop and what it depends on, packed from this checkout.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { root } from '../support/scratch.mjs';

const readJson = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), 'utf8'));

function pack(dir, entries) {
  const args = ['-cz', '--hard-dereference', '--exclude=node_modules', '--transform=s,^,package/,', '-C', dir];
  return execFileSync('tar', [...args, ...entries], { maxBuffer: Infinity });
}

/** Returns its URL. The pentaloop in it has no prebuild. */
export async function startRegistry(t) {
  const documents = new Map();
  const tarballs = new Map();
  const server = http.createServer((req, res) => {
    const name = decodeURIComponent(req.url.slice(1));
    if (tarballs.has(name)) return res.end(tarballs.get(name));
    res.writeHead(documents.has(name) ? 200 : 404, { 'Content-Type': 'application/json' });
    res.end(JSON.stringify(documents.get(name) ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/`;

  for (const [place, { dev }] of Object.entries(readJson(root, 'package-lock.json').packages)) {
    const dir = path.join(root, place);
    if (dev || !fs.existsSync(dir)) continue;
    const manifest = readJson(dir, 'package.json');
    const { name, version, files } = manifest;
    const own = () => ['package.json', ...files.filter((file) => !/^(!|prebuilds)/.test(file))];
    const tarball = pack(dir, place === '' ? own() : fs.readdirSync(dir));
    const file = `${name}/-/${path.basename(name)}-${version}.tgz`;
    tarballs.set(file, tarball);
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
    const document = documents.get(name) ?? { name, 'dist-tags': { latest: version }, versions: {}, time: {} };
    document.versions[version] = { ...manifest, dist: { tarball: url + file, integrity } };
    // pnpm holds back versions that are new.
    document.time[version] = '2020-01-01T00:00:00.000Z';
    documents.set(name, document);
  }
  return url;
}
