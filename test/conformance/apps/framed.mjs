/** Answers each message with its bytes reversed, which shows that the server cut it where the client did. */
export function make(framing) {
  return { tcp: { framing, message: (data) => Buffer.from(data).reverse() } };
}
