// Compiles what native/codec/tls/openssl.h declares against the real headers, in the folder given.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './run.mjs';

const header = readFileSync(join(root, 'native/codec/tls/openssl.h'), 'utf8');
const functions = [...header.matchAll(/^ {2}F\((.+?), (\w+)(?:, (.*))?\)/gm)];
const constants = [...header.matchAll(/^inline constexpr \S+ (\w+) = (.*);/gm)];
if (functions.length === 0 || constants.length === 0) throw new Error('openssl.h has changed its form');

const source = `#include <cstdint>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
${header.match(/^using (Octet|AlpnCallback) .*/gm)?.join('\n')}
// Whether a pointer is to const makes no difference to a call.
template <typename T> struct Plain { using Type = T; };
template <typename T> struct Plain<const T*> { using Type = T*; };
template <typename R, typename... A> auto shape(R (*)(A...)) -> typename Plain<R>::Type (*)(typename Plain<A>::Type...);
${functions
  .map(([, result, name, parameters = '']) => {
    const ours = `static_cast<${result} (*)(${parameters})>(nullptr)`;
    return `static_assert(__is_same(decltype(shape(${name})), decltype(shape(${ours}))), "${name}");`;
  })
  .join('\n')}
${constants.map(([, name, value]) => `static_assert(${name} == (${value}), "${name}");`).join('\n')}
`;
const flags = ['-std=c++20', '-fsyntax-only', '-Wno-deprecated-declarations', '-I', process.argv[2], '-xc++', '-'];
execFileSync('c++', flags, { input: source, stdio: ['pipe', 'inherit', 'inherit'] });
console.log(`${functions.length} functions and ${constants.length} constants agree with ${process.argv[2]}`);
