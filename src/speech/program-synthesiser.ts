import { type Audio, SPEECH_RATE } from '../audio/pcm.ts';
import { decodeWav } from '../audio/wav.ts';
import type { ErrorCode } from '../core/error-codes.ts';
import { asVoxpinError, messageOf, VoxpinError } from '../core/errors.ts';
import { runForBytes } from '../core/run-program.ts';
import type { Synthesiser } from './engines.ts';

export const PROGRAM_MS = 20_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** Copies of the program that may run at once. One more sentence fails as `busy`. */
const MAX_RUNS = 64;

/** The code that a synthesiser reports for each of `runForBytes`. Any other is `synthesiser_failed`. */
const CODES = new Map<ErrorCode, ErrorCode>([
  ['program_timeout', 'timeout'],
  ['stopping', 'interrupted'],
]);

/** Runs a program for each sentence. The text goes by standard input alone, so it can be neither an option nor a command. */
export class ProgramSynthesiser implements Synthesiser {
  readonly #command: readonly [string, ...string[]];
  readonly #runs = new Set<AbortController>();

  constructor(command: readonly [string, ...string[]]) {
    this.#command = command;
  }

  async synthesise(text: string, signal: AbortSignal): Promise<Audio> {
    if (this.#runs.size >= MAX_RUNS) throw this.#failure('busy', `is already running ${MAX_RUNS} times`);
    const output = await this.#run(text, signal);
    // A program may write nothing for punctuation, but one that does so for words has been told to play them itself.
    if (output.length === 0 && !/[\p{L}\p{N}]/u.test(text))
      return { samples: new Int16Array(), sampleRate: SPEECH_RATE };
    try {
      return decodeWav(output, 'its output');
    } catch (error) {
      throw this.#failure('synthesiser_failed', `must write a WAV file on standard output: ${messageOf(error)}`);
    }
  }

  /** A trial run, so that a wrong command shows at the start and not in the first reply. */
  async prepare(): Promise<void> {
    await this.synthesise('1', new AbortController().signal);
  }

  async close(): Promise<void> {
    for (const run of this.#runs) run.abort();
  }

  async #run(text: string, signal: AbortSignal): Promise<Buffer> {
    const run = new AbortController();
    this.#runs.add(run);
    try {
      return await runForBytes(this.#command, {
        // One line, as some programs write a file for each.
        input: `${text.replace(/\p{Cc}+/gu, ' ')}\n`,
        // A speech program may need its own variables, such as an API key or the path of its voices.
        inheritsEnv: true,
        timeoutMs: PROGRAM_MS,
        maxBytes: MAX_OUTPUT_BYTES,
        signal: AbortSignal.any([signal, run.signal]),
      });
    } catch (error) {
      const { code, message, cause } = asVoxpinError(error);
      throw new VoxpinError(CODES.get(code) ?? 'synthesiser_failed', `the synthesiser ${message}`, { cause });
    } finally {
      this.#runs.delete(run);
    }
  }

  #failure(code: ErrorCode, problem: string): VoxpinError {
    return new VoxpinError(code, `the synthesiser ${this.#command[0]} ${problem}`);
  }
}
