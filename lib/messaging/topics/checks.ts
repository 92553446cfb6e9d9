import type { Chunk } from '../../bridge/outbound.js';
import { codedError } from '../../errors.js';
import { describe, isChunk } from '../../values.js';

const MAX_TOPIC_LENGTH = 1024;

/** Returns the topic as it comes back from UTF-8. */
export function checkTopic(topic: unknown): string {
  if (typeof topic === 'string' && topic.length <= MAX_TOPIC_LENGTH) return topic.replace(/\p{Surrogate}/gu, '\ufffd');
  const message = `A topic is a string of at most ${MAX_TOPIC_LENGTH} characters, not ${describe(topic)}`;
  throw codedError('ERR_INVALID_TOPIC', message);
}

export function checkMessage(data: unknown): asserts data is Chunk {
  if (!isChunk(data)) throw codedError('ERR_INVALID_PAYLOAD', `A message is a string or bytes, not ${describe(data)}`);
}
