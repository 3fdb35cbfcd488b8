import { durationMs, sampleCount, toBytes } from '../../audio/pcm.ts';
import { type Clock, sleep } from '../../core/clock.ts';
import type { Played, Speaker } from '../speaker.ts';
import type { SoundProgram } from './program.ts';
import type { Run } from './run.ts';
import { Supervisor } from './supervisor.ts';

/** A pipe would take seconds of sound. This much carries a player over a busy moment and keeps volume changes prompt. */
const AHEAD_MS = 300;
/** How far a player may fall behind before it counts as stalled. */
const STALL_MS = 5000;
/** aplay looks for a header in its first bytes and fails on fewer, so a shorter sound is padded with silence. */
const SHORTEST_MS = 20;

/** Plays each sound through a run of a program: its exit marks the end of the sound, and a kill is instant silence. */
export class ProgramSpeaker implements Speaker {
  readonly sampleRate: number;
  readonly #startsAhead: boolean;
  readonly #supervisor: Supervisor;
  readonly #clock: Clock;
  #started = false;
  #spare: Promise<Run | undefined> | undefined;
  #cut: AbortController | undefined;

  constructor(program: SoundProgram, sampleRate: number, clock: Clock) {
    this.sampleRate = sampleRate;
    this.#startsAhead = program.startsAhead ?? false;
    this.#supervisor = new Supervisor('speaker', program, clock);
    this.#clock = clock;
  }

  /** Plays a moment of silence, so that a fault shows now and not at the first reply. */
  async start(): Promise<void> {
    this.#started = true;
    try {
      await this.play([new Int16Array(1)], new AbortController().signal);
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  async play(source: AsyncIterable<Int16Array> | Iterable<Int16Array>, signal: AbortSignal): Promise<Played> {
    if (signal.aborted || !this.#started) return { playedMs: 0, interrupted: true };
    const cut = new AbortController();
    this.#cut = cut;
    signal.addEventListener('abort', () => cut.abort(), { signal: cut.signal });
    let run: Run | undefined;
    try {
      run = await this.#takeRun(cut.signal);
      return run ? await this.#feed(run, source, cut.signal) : { playedMs: 0, interrupted: true };
    } finally {
      cut.abort();
      await run?.kill();
      // If this start fails, the next sound tries again and reports it.
      if (this.#started && this.#startsAhead) this.#spare = this.#supervisor.launch().catch(() => undefined);
    }
  }

  stop(): Promise<void> {
    this.#started = false;
    this.#cut?.abort();
    return this.#supervisor.stop();
  }

  async #takeRun(cut: AbortSignal): Promise<Run | undefined> {
    const spare = await this.#spare;
    if (cut.aborted) return undefined;
    return spare && !spare.over.aborted ? spare : this.#supervisor.launch();
  }

  async #feed(run: Run, source: AsyncIterable<Int16Array> | Iterable<Int16Array>, cut: AbortSignal): Promise<Played> {
    if (cut.aborted) return { playedMs: 0, interrupted: true };
    const { stdin, stdout } = run.child;
    const clock = this.#clock;
    let written = 0;
    /** When the ear will have heard all that is written. A player does not say, so the clock stands in. */
    let heardAt = clock.now();
    let unheardMs = 0;
    const aheadMs = (): number => Math.max(0, heardAt - clock.now());
    cut.addEventListener('abort', () => {
      unheardMs = aheadMs();
      void run.kill();
    });
    stdout.resume();

    for await (const chunk of source) {
      if (durationMs(stdin.writableLength / 2, this.sampleRate) > STALL_MS)
        void run.kill('stalled and took no more sound');
      if (run.over.aborted) break;
      stdin.write(toBytes(chunk));
      written += chunk.length;
      heardAt = clock.now() + aheadMs() + durationMs(chunk.length, this.sampleRate);
      if (aheadMs() > AHEAD_MS) await sleep(clock, aheadMs() - AHEAD_MS, run.over);
      if (run.over.aborted) break;
    }
    const quitEarly = run.over.aborted;
    stdin.end(Buffer.alloc(2 * Math.max(0, sampleCount(SHORTEST_MS, this.sampleRate) - written)));
    await sleep(clock, aheadMs() + STALL_MS, run.over);
    const ending = await run.kill('stalled and did not exit after the sound');

    const writtenMs = durationMs(written, this.sampleRate);
    if (cut.aborted) return { playedMs: Math.max(0, writtenMs - unheardMs), interrupted: true };
    if (quitEarly || !ending.clean) throw this.#supervisor.fault(ending);
    return { playedMs: writtenMs, interrupted: false };
  }
}
