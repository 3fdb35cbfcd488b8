/** Runs on the browser's audio thread, and posts the microphone as 16-bit chunks of 20 ms. */
declare const sampleRate: number;
declare function registerProcessor(name: string, processor: unknown): void;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}

class Capture extends AudioWorkletProcessor {
  readonly #chunk = new Int16Array(Math.round(sampleRate / 50));
  #filled = 0;

  process(inputs: Float32Array[][]): boolean {
    for (const sample of inputs[0]?.[0] ?? []) {
      this.#chunk[this.#filled++] = Math.max(-1, Math.min(1, sample)) * 32_767;
      if (this.#filled < this.#chunk.length) continue;
      this.port.postMessage(this.#chunk.buffer);
      this.#filled = 0;
    }
    return true;
  }
}

registerProcessor('capture', Capture);
