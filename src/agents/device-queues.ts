/** Runs each device's jobs one after another, so that an engine's queue never holds more than one of any device. */
export class DeviceQueues {
  readonly #last = new Map<string, Promise<unknown>>();

  isBusy(clientId: string): boolean {
    return this.#last.has(clientId);
  }

  run<T>(clientId: string, job: () => Promise<T>): Promise<T> {
    const result = this.#last.get(clientId)?.then(job) ?? job();
    const leave = (): void => {
      if (this.#last.get(clientId) === over) this.#last.delete(clientId);
    };
    const over: Promise<void> = result.then(leave, leave);
    this.#last.set(clientId, over);
    return result;
  }
}
