// The work of the demo app, which its baseline does too.
const GREETING = 'Hello, World!';
const SLOW_EVERY = 200;
const SLOW_MS = 20;
let count = 0;

function slowly(): string {
  for (const end = performance.now() + SLOW_MS; performance.now() < end;);
  return GREETING;
}

export const DEMO_PAGES: Record<string, () => string> = {
  'GET /': () => GREETING,
  'GET /slow': slowly,
  'GET /uneven': () => (++count % SLOW_EVERY === 0 ? slowly() : GREETING),
};
