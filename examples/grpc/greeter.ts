// A gRPC service, which is HTTP/2 with framed messages and a status in the trailers.
//
//     npx pentaloop serve examples/grpc/greeter.ts --http2
import { join } from 'node:path';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { defineApp, type Handler } from 'pentaloop';

type Method = (names: AsyncIterable<{ name?: string }>) => AsyncIterable<{ text: string }>;

const [OK, INVALID_ARGUMENT, UNIMPLEMENTED] = [0, 3, 12];
const PREFIX_BYTES = 5;
const headers = { 'Content-Type': 'application/grpc' };
const service = loadSync(join(__dirname, 'greeter.proto'))['demo.Greeter'] as ServiceDefinition;

/** Each message comes behind a byte that says whether it is compressed, and its length. */
async function* messagesOf(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const piece of body) {
    rest = Buffer.concat([rest, piece]);
    while (rest.length >= PREFIX_BYTES && rest.length >= PREFIX_BYTES + rest.readUInt32BE(1)) {
      if (rest[0] !== 0) throw new Error('compressed messages are not supported');
      const end = PREFIX_BYTES + rest.readUInt32BE(1);
      yield rest.subarray(PREFIX_BYTES, end);
      rest = rest.subarray(end);
    }
  }
  if (rest.length > 0) throw new Error('the last message is incomplete');
}

function handlerFor(name: string, method: Method): Handler {
  const { requestDeserialize, responseSerialize } = service[name];
  return (req) => {
    const trailers = { 'grpc-status': OK, 'grpc-message': '' };
    async function* requests(): AsyncGenerator<object> {
      for await (const message of messagesOf(req.body)) yield requestDeserialize(message);
    }
    async function* body(): AsyncGenerator<Buffer> {
      try {
        for await (const reply of method(requests())) {
          const framed = Buffer.concat([Buffer.alloc(PREFIX_BYTES), responseSerialize(reply)]);
          framed.writeUInt32BE(framed.length - PREFIX_BYTES, 1);
          yield framed;
        }
      } catch (error) {
        trailers['grpc-status'] = INVALID_ARGUMENT;
        trailers['grpc-message'] = encodeURIComponent((error as Error).message);
      }
    }
    return { headers, body: body(), trailers: () => trailers };
  };
}

// A unary call is a stream of one message each way.
const greet: Method = async function* (names) {
  for await (const { name } of names) {
    if (!name) throw new Error('a name is needed');
    yield { text: `Hello, ${name}` };
  }
};

export default defineApp({
  routes: {
    [`POST ${service.Greet.path}`]: handlerFor('Greet', greet),
    [`POST ${service.GreetEach.path}`]: handlerFor('GreetEach', greet),
  },
  http: () => ({ headers: { ...headers, 'grpc-status': UNIMPLEMENTED } }),
});
