import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import createModule, { type Decoder as Engine, type SoundSwallowerModule } from 'soundswallower';
import { SPEECH_RATE } from '../../audio/pcm.ts';
import { Lexicon } from './lexicon.ts';

/** A weighted automaton over words. An arc without a word is crossed in no time; two may not follow each other. */
export interface Network {
  readonly stateCount: number;
  readonly start: number;
  readonly end: number;
  /** `cost` is a negative natural logarithm, on the scale of the acoustic scores. */
  readonly arcs: readonly { from: number; to: number; word?: string; cost: number }[];
  readonly pronunciations: ReadonlyMap<string, readonly string[]>;
}

export interface HeardWord {
  readonly word: string;
  readonly startMs: number;
  readonly endMs: number;
}

/** The C functions that build a network. JSGF, the wrapper's way in, cannot share one state among many rules. */
interface Library extends SoundSwallowerModule {
  _decoder_logmath(decoder: number): number;
  _decoder_set_fsg(decoder: number, network: number): number;
  _fsg_model_init(name: number, logMath: number, languageWeight: number, stateCount: number): number;
  _fsg_set_states(network: number, start: number, end: number): void;
  _fsg_model_word_add(network: number, word: number): number;
  _fsg_model_trans_add(network: number, from: number, to: number, logProbability: number, word: number): void;
  _fsg_model_null_trans_add(network: number, from: number, to: number, logProbability: number): number;
}

const LOG_BASE = 1.0001;

/** SoundSwallower with its English model. It blocks while it works, so it belongs in a worker. */
export class Decoder {
  readonly lexicon: Lexicon;
  readonly #library: Library;
  readonly #engine: Engine & { cdecoder: number };
  #network: Network | undefined;

  private constructor(library: Library, engine: Engine, lexicon: Lexicon) {
    this.#library = library;
    this.#engine = engine as Engine & { cdecoder: number };
    this.lexicon = lexicon;
  }

  static async load(settings: Record<string, number | boolean> = {}): Promise<Decoder> {
    const modelBase = join(dirname(createRequire(import.meta.url).resolve('soundswallower')), 'model');
    const library = await createModule({ modelBase } as Partial<SoundSwallowerModule>);
    const engine = new library.Decoder({ samprate: SPEECH_RATE, loglevel: 'FATAL', logbase: LOG_BASE, ...settings });
    const dictionary = readFile(engine.get_config('dict') as string);
    engine.unset_config('dict');
    const [text] = await Promise.all([dictionary, engine.initialize()]);
    return new Decoder(library as Library, engine, new Lexicon(text));
  }

  use(network: Network): void {
    if (network === this.#network) return;
    const library = this.#library;
    const { cdecoder } = this.#engine;
    const model = library._fsg_model_init(0, library._decoder_logmath(cdecoder), 1, network.stateCount);
    library._fsg_set_states(model, network.start, network.end);
    const ids = new Map([...network.pronunciations.keys()].map((word) => [word, this.#addToModel(model, word)]));
    for (const { from, to, word, cost } of network.arcs) {
      const logProbability = Math.round(-cost / Math.log(LOG_BASE));
      if (word === undefined) library._fsg_model_null_trans_add(model, from, to, logProbability);
      else library._fsg_model_trans_add(model, from, to, logProbability, ids.get(word) as number);
    }
    this.#engine.add_words(
      ...[...network.pronunciations]
        .filter(([word]) => this.#engine.lookup_word(word) === null)
        .flatMap(([word, all]) => all.map((phones, n): [string, string] => [n ? `${word}(${n + 1})` : word, phones])),
    );
    if (library._decoder_set_fsg(cdecoder, model) < 0) throw new Error('the decoder refused a network');
    this.#network = network;
  }

  /** The words on the best path through the network in use, or none if no path reaches its end. */
  decode(samples: Int16Array): HeardWord[] {
    if (samples.length < 1600) return [];
    const sound = Float32Array.from(samples, (sample) => sample / 32_768);
    this.#engine.start();
    this.#engine.process_audio(sound, false, true);
    this.#engine.stop();
    return (this.#engine.get_alignment().w ?? [])
      .map(({ t, b, d }) => ({ word: t.replace(/\(\d+\)$/, ''), startMs: b * 1000, endMs: (b + d) * 1000 }))
      .filter(({ word }) => this.#network?.pronunciations.has(word));
  }

  #addToModel(model: number, word: string): number {
    const bytes = Buffer.from(`${word}\0`);
    const pointer = this.#library._malloc(bytes.length);
    this.#library.HEAPU8.set(bytes, pointer);
    const id = this.#library._fsg_model_word_add(model, pointer);
    this.#library._free(pointer);
    return id;
  }
}
