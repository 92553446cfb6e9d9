// A client sends the same header names in the same order, request after request. So the sequences that have been seen
// are kept as a tree, and a name is usually recognised as the one that came there last time, with nothing to cut out,
// to put in lower case or to hash.
import { HeadLayout } from './head-layout.js';

/** Past this many names, the tree is planted anew. */
const MOST_NAMES = 2048;
/** A layout takes some hundreds of microseconds to compile, and some kilobytes. These bound what a client can cost. */
const REQUESTS_FOR_A_LAYOUT = 100;
const MOST_LAYOUTS = 64;
const MOST_LAYOUT_NAMES = 40;
/** The headers that llhttp itself acts on. */
const FRAMING = /^(connection|content-length|proxy-connection|transfer-encoding|upgrade)$/;

export class HeaderName {
  readonly name: string;
  /** In lower case. */
  readonly key: string;
  readonly frames: boolean;
  /** Whether each header so far is simply a string under its key in `req.headers`. */
  readonly isSimple: boolean;
  private likely: HeaderName | undefined = undefined;
  private readonly following = new Map<string, HeaderName>();
  /** Of the heads that end with this name: their layouts by method, and how many have had none. */
  private layouts: (HeadLayout | undefined)[] | undefined = undefined;
  private misses = 0;

  constructor(
    name: string,
    private readonly before: HeaderName | undefined,
  ) {
    // As a property's name, a string is interned, and keeps none of the text that it was cut from.
    [this.name] = Object.keys({ [name]: 0 });
    [this.key] = Object.keys({ [name.toLowerCase()]: 0 });
    this.frames = FRAMING.test(this.key);
    const isSpecial = this.key === 'set-cookie' || this.key in Object.prototype;
    this.isSimple = !before || (before.isSimple && !isSpecial && !before.includes(this.key));
  }

  /** That of the line which begins at `at`. */
  next(text: string, at: number): HeaderName {
    const { likely } = this;
    if (likely && text.charCodeAt(at + likely.name.length) === 58 && text.startsWith(likely.name, at)) return likely;
    const name = text.slice(at, text.indexOf(':', at));
    let found = this.following.get(name);
    if (!found) {
      found = new HeaderName(name, this);
      this.following.set(found.name, found);
      count++;
    }
    return (this.likely = found);
  }

  /** Call it for each head that ends with this name. */
  layoutFor(method: string, methodNumber: number): HeadLayout | undefined {
    const layout = this.layouts?.[methodNumber];
    if (layout || !this.isSimple || layoutCount >= MOST_LAYOUTS || ++this.misses < REQUESTS_FOR_A_LAYOUT) return layout;
    this.misses = 0;
    const fields = this.sequence();
    if (fields.length > MOST_LAYOUT_NAMES) return undefined;
    layoutCount++;
    return ((this.layouts ??= [])[methodNumber] = new HeadLayout(method, methodNumber, fields));
  }

  private sequence(): HeaderName[] {
    return this.before ? [...this.before.sequence(), this] : [];
  }

  private includes(key: string): boolean {
    return this.key === key || this.before?.includes(key) === true;
  }
}

let root = new HeaderName('', undefined);
let count = 0;
let layoutCount = 0;

/** What stands before a request's first header. */
export function firstName(): HeaderName {
  if (count > MOST_NAMES) [root, count, layoutCount] = [new HeaderName('', undefined), 0, 0];
  return root;
}
