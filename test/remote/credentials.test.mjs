// Tokens and .creds files. Every key is made here.
import fs from 'node:fs';
import path from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import t from 'tap';
import { request, scratch, until } from '../support/index.mjs';
import { skip, startBroker, startSystem } from './support.mjs';

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

function jwtOf(subject, issuer, nats) {
  const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } };
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

const UNLIMITED = { subs: -1, data: -1, payload: -1 };

/** The text of a .creds file for a new user, who has only the permissions that the manual asks for. */
function credsOf(account, pub, sub) {
  const user = nkeys.createUser();
  const [pubs, subs] = [pub, sub].map((more) => ({ allow: ['pentaloop.relay.>', ...more] }));
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
  const jwt = jwtOf(user, account, { type: 'user', ...UNLIMITED, pub: pubs, sub: subs });
  return block('NATS USER JWT', jwt) + block('USER NKEY SEED', Buffer.from(user.getSeed()));
}

t.test('a token', { skip }, async (t) => {
  const { url } = await startBroker(t, 'authorization { token: "s3cr3t/word" }');
  const { server, addNode } = await startSystem(t, url, { broker: { token: 's3cr3t/word' } });
  await addNode('node', { broker: { url: url.replace('//', '//s3cr3t%2Fword@') } });
  t.equal((await request(server, '/call/name')).text, 'node', 'as an option, and in the URL');
  const error = await startSystem(t, url, { broker: { token: 's3cr3t' } }).catch((thrown) => thrown);
  t.match(error, { code: 'ERR_BROKER', message: /Authorization Violation/ });
  t.notMatch(error.stack, 's3cr3t');
});

t.test('a .creds file', { skip }, async (t) => {
  const [operator, account] = [nkeys.createOperator(), nkeys.createAccount()];
  const accountJwt = jwtOf(account, operator, { type: 'account', limits: { ...UNLIMITED, conn: -1 } });
  const broker = await startBroker(
    t,
    `operator: "${jwtOf(operator, operator, { type: 'operator' })}"
     resolver: MEMORY
     resolver_preload: { ${account.getPublicKey()}: "${accountJwt}" }`,
  );
  const { url } = broker;
  const files = {
    front: credsOf(account, ['pentaloop.stage.work'], []),
    node: credsOf(account, [], ['pentaloop.stage.work']),
    stranger: credsOf(nkeys.createAccount(), [], []),
    damaged: 'no credentials',
  };
  const dir = scratch(t, files);
  const using = (name) => ({ broker: { url, credsFile: path.join(dir, name) } });
  const { server, addNode } = await startSystem(t, url, using('front'));
  const node = await addNode('node', using('node'));
  t.equal((await request(server, '/call/callHome')).text, 'node and front');

  for (const [name, message] of [
    ['stranger', /Authorization Violation/],
    ['damaged', /credsFile.*damaged/],
    ['missing', /credsFile.*ENOENT/],
  ]) {
    await t.rejects(startSystem(t, url, using(name)), { code: 'ERR_BROKER', message }, name);
  }

  const reconnect = async (change) => {
    await broker.kill();
    change(path.join(dir, 'node'));
    await broker.restart();
  };
  const serves = () => until(async () => (await request(server, '/call/name')).status === 200, 'the node to serve');
  await reconnect((file) => fs.rmSync(file));
  await node.logged(/credsFile.*ENOENT/);
  t.ok(await serves(), 'one that is missing at a later connection leaves the last in force');
  await reconnect((file) => fs.writeFileSync(file, files.stranger));
  t.ok(await node.logged(/Authorization Violation/), 'it is read at each connection');
  fs.writeFileSync(path.join(dir, 'node'), files.node);
  t.ok(await serves(), 'which is tried until the file is good');
  t.notMatch(node.stderr, /SU[A-Z\d]{56}|eyJ/, 'no seed or JWT is logged');
});
