// Messages end up in logs. These find a secret by its form, for when one is given where something else belongs.

/** A block of PEM, or of a NATS credentials file. What follows it is seldom anything but more of the same. */
const ARMOURED = /-{3,} ?BEGIN [^]*/;
/** A key without its armour, an nkey seed or a JWT. Hashes and ids in paths have letters of one case only. */
const ENCODED = /(?<![A-Za-z\d+])(?:(?=[a-z\d+]*[A-Z])(?=[A-Z\d+]*[a-z])[A-Za-z\d+]{32}|S[A-Z2-7]{57})/;
/** Up to the last @, since a password is often not escaped. A URL that was taken for a path has lost a slash. */
const URL_CREDENTIALS = /(\b[a-z][a-z\d+]*:\/\/?)(?<!file:\/\/?)\S*@/gi;

export function looksLikeKey(text: string): boolean {
  return ARMOURED.test(text) || ENCODED.test(text);
}

export function withoutUrlCredentials(text: string): string {
  return text.replace(URL_CREDENTIALS, '$1***@');
}

/** For a value that may be anything. A URL's path and query can hold a token too. */
export function withoutSecrets(value: string): string {
  if (looksLikeKey(value)) return '***';
  const scheme = /^(?!file:)[a-z][a-z\d+]*:\/\//i.exec(value)?.[0];
  return scheme ? `${scheme}***` : value.replace(/^[^\s:]*:\S+@/, '***@');
}
