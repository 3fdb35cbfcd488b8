export interface Played {
  readonly playedMs: number;
  readonly interrupted: boolean;
}

/** The chunks of one sound, to be read once in one of two ways. */
export interface Sound extends AsyncIterable<Int16Array> {
  /** Hands over each chunk as it comes, at no cost of a promise for each. If `use` gives one, the next chunk waits for it. */
  each(use: (chunk: Int16Array) => Promise<void> | undefined): Promise<void>;
}

export interface Speaker {
  /** The rate of the mono samples that `play` takes. */
  readonly sampleRate: number;
  /** Rejects with the cause and a remedy if it cannot make sound. */
  start(): Promise<void>;
  /**
   * Plays one sound; the caller waits for it before playing another. Chunks are pulled little ahead of the ear, and a
   * source that runs dry leaves a gap, not a loss. Resolves when the sound has stopped: after the last sample, or at
   * once when `signal` aborts, at which point the source ends too. Rejects if the output fails; the next call tries again.
   */
  play(source: Sound, signal: AbortSignal): Promise<Played>;
  /** A speaker that nobody hears offers silence of a given length, which is kept and played in place of a sound. */
  silence?(spanMs: number): Int16Array;
  stop(): Promise<void>;
}
