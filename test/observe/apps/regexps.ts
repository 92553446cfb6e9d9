// Stalls in regular expressions, and around them. Each reply says how many results were wrong.
import { createServer } from 'node:http';

export interface Unused {
  soThatCompiledLinesDiffer: true;
}

const TEXT = 'word other thing here; '.repeat(3000);
const replace = (): string => TEXT.replace(/(\w+) (\w+);|o(?=t)/g, '<$2>');
const REPLACED = replace();
const isLastMatchKept = (): boolean => [RegExp['$`'], RegExp.$1, RegExp.$2, RegExp["$'"]].join() === 'a ,b,12, c';

function countWrong(isRight: () => boolean): number {
  let wrong = 0;
  for (const end = Date.now() + 60; Date.now() < end;) if (!isRight()) wrong++;
  return wrong;
}

const work: Record<string, () => number> = {
  // Its stack grows past the one that V8 has ready.
  '/short': () => countWrong(() => !/^(?:(a)|(b)|(c))*?(?:[a-c]+x|d)$/.test('abcabcabc')),
  '/global': () => countWrong(() => replace() === REPLACED),
  '/last-match': () => (/(b)=(\d+)/.test('a b=12 c') ? countWrong(isLastMatchKept) : -1),
  '/endless': () => Number(/^(a+)+$/.test(`${'a'.repeat(64)}!`)),
  '/globals': () => Object.getOwnPropertySymbols(globalThis).filter((key) => /pentaloop/.test(String(key))).length,
};

const server = createServer((req, res) => {
  const [path, later] = (req.url as string).split('?');
  if (later) setTimeout(() => res.end(String(work[path]())), 1);
  else res.end(String(work[path]()));
});
export default server;
if (process.env.LISTENS) server.listen(0, '127.0.0.1', () => console.log(`listening ${server.address().port}`));
