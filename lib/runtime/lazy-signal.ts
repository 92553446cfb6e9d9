/** An AbortSignal that costs nothing unless it is asked for. */
export class LazySignal {
  private controller: AbortController | undefined;
  private reason: (() => Error) | undefined;

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.reason) this.controller.abort(this.reason());
    }
    return this.controller.signal;
  }

  /** It has aborted, and the app may have seen that. */
  get heard(): boolean {
    return this.controller?.signal.aborted ?? false;
  }

  abort(reason: () => Error): void {
    if (this.reason) return;
    this.reason = reason;
    this.controller?.abort(reason());
  }

  /** Whether `error` is only how the app's code has obeyed the signal. */
  explains(error: unknown): boolean {
    if (!this.reason || !(error instanceof Error)) return false;
    return (
      error.name === 'AbortError' || error === this.controller?.signal.reason || error.cause === this.signal.reason
    );
  }
}
