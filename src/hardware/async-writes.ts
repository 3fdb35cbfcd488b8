interface AsyncWriteListener {
  /** The newest write worked, and no other is under way. */
  done(): void;
  /** An older write finished after the newest, so the output may have the older value. */
  overtaken(): void;
  /** The newest write failed, so the output's value is unknown. */
  failed(): void;
}

/** Follows the writes to one output that take time. None waits for another, since one that hangs would hold back "off". */
export class AsyncWrites {
  readonly #listener: AsyncWriteListener;
  readonly #open = new Set<Promise<void>>();
  #newest: Promise<unknown> | undefined;

  constructor(listener: AsyncWriteListener) {
    this.#listener = listener;
  }

  /** Present while writes are under way. It resolves when they are over, and so are those that they lead to. */
  get pending(): Promise<void> | undefined {
    return this.#open.size > 0 ? Promise.all(this.#open).then(() => this.pending) : undefined;
  }

  add(write: Promise<unknown>): Promise<unknown> {
    this.#newest = write;
    const settle = (worked: boolean): void => {
      this.#open.delete(over);
      if (write === this.#newest) {
        if (!worked) this.#listener.failed();
        else if (this.#open.size === 0) this.#listener.done();
      } else if (this.#open.size === 0) this.#listener.overtaken();
    };
    const over = write.then(
      () => settle(true),
      () => settle(false),
    );
    this.#open.add(over);
    return write;
  }
}
