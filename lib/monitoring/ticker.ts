const tickers = new Map<number, { timer: NodeJS.Timeout; listeners: Set<() => void> }>();

/**
 * Like setInterval, but listeners with the same period share one timer: an idle server then wakes as seldom with
 * many workers as with one. Returns a function that stops it.
 */
export function every(periodMs: number, listener: () => void): () => void {
  let ticker = tickers.get(periodMs);
  if (!ticker) {
    const all = new Set<() => void>();
    ticker = { timer: setInterval(() => all.forEach((each) => each()), periodMs).unref(), listeners: all };
    tickers.set(periodMs, ticker);
  }
  const { timer, listeners } = ticker;
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    clearInterval(timer);
    tickers.delete(periodMs);
  };
}
