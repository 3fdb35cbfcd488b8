import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import createModule, { type Decoder as Engine, type SoundSwallowerModule } from 'soundswallower';
import { SPEECH_RATE } from '../../audio/pcm.ts';

export interface NetworkArc {
  readonly from: number;
  readonly to: number;
  /** An arc without a word is crossed in no time. Two of those may not follow each other. */
  readonly word?: string;
  /** In nats: how much better the sound must fit a path with this arc than one without it. */
  readonly cost: number;
}

/** A weighted automaton over words. SILENCE, NOISE and LONE_PHONES need no pronunciation. */
export interface Network {
  readonly stateCount: number;
  readonly start: number;
  readonly end: number;
  readonly arcs: readonly NetworkArc[];
  readonly pronunciations: ReadonlyMap<string, readonly string[]>;
}

export interface HeardWord {
  readonly word: string;
  readonly startMs: number;
  readonly endMs: number;
}

export const SILENCE = '<sil>';
export const NOISE = '[NOISE]';
/**
 * Phones as words of their own, declared as fillers so that each has one model whatever is next to it. The faint ones
 * (B, DH, HH, P, TH and V) are left out: they fit background noise better than any word does.
 */
export const LONE_PHONES = 'AA AE AH AO AW AY CH D EH ER EY F G IH IY JH K L M N NG OW OY R S SH T UH UW W Y Z'.split(
  ' ',
);

const FILLERS = [`${SILENCE} SIL`, `${NOISE} +NSN+`, ...LONE_PHONES.map((phone) => `${phone} ${phone}`)];
const LOG_BASE = 1.0001;

/**
 * The C functions under SoundSwallower's wrapper. The wrapper takes a grammar only as JSGF, which has no costs and
 * cannot share a state between rules, and a dictionary only as a file.
 */
interface Library extends SoundSwallowerModule {
  _s3file_init(bytes: number, length: number): number;
  _s3file_free(file: number): void;
  _decoder_init_dict_s3file(decoder: number, words: number, fillers: number): number;
  _decoder_logmath(decoder: number): number;
  _decoder_set_fsg(decoder: number, model: number): number;
  _fsg_model_init(name: number, logMath: number, languageWeight: number, stateCount: number): number;
  _fsg_set_states(model: number, start: number, end: number): void;
  _fsg_model_word_add(model: number, word: number): number;
  _fsg_model_trans_add(model: number, from: number, to: number, logProbability: number, word: number): void;
  _fsg_model_null_trans_add(model: number, from: number, to: number, logProbability: number): number;
}

function modelFolder(): string {
  return join(dirname(createRequire(import.meta.url).resolve('soundswallower')), 'model');
}

export function readDictionary(): Buffer {
  return readFileSync(join(modelFolder(), 'en-us', 'dict.txt'));
}

/** SoundSwallower with its English model. It blocks while it works, so it belongs in a worker. */
export class Decoder {
  readonly #library: Library;
  readonly #engine: Engine & { cdecoder: number };
  #network: Network | undefined;

  private constructor(library: Library, engine: Engine) {
    this.#library = library;
    this.#engine = engine as Engine & { cdecoder: number };
  }

  static async load(): Promise<Decoder> {
    const library = await createModule({ modelBase: modelFolder() } as Partial<SoundSwallowerModule>);
    const engine = new library.Decoder({
      samprate: SPEECH_RATE,
      loglevel: 'FATAL',
      logbase: LOG_BASE,
      // Every arc and every cost is the network's.
      fsgusefiller: false,
      wip: 1,
    });
    engine.unset_config('dict');
    await engine.initialize();
    return new Decoder(library as Library, engine);
  }

  use(network: Network): void {
    if (network === this.#network) return;
    this.#setDictionary(network.pronunciations);
    const library = this.#library;
    const { cdecoder } = this.#engine;
    const model = library._fsg_model_init(0, library._decoder_logmath(cdecoder), 1, network.stateCount);
    library._fsg_set_states(model, network.start, network.end);
    const ids = new Map<string, number>();
    for (const { from, to, word, cost } of network.arcs) {
      const logProbability = Math.round(-cost / Math.log(LOG_BASE));
      if (word === undefined) {
        library._fsg_model_null_trans_add(model, from, to, logProbability);
        continue;
      }
      const id = ids.get(word) ?? this.#withText(word, (text) => library._fsg_model_word_add(model, text));
      ids.set(word, id);
      library._fsg_model_trans_add(model, from, to, logProbability, id);
    }
    if (library._decoder_set_fsg(cdecoder, model) < 0) throw new Error('the decoder refused a network');
    this.#network = network;
  }

  /** The best path through the network, without its silence and noise. Empty if no path reaches the end. */
  decode(sound: Float32Array, network: Network): HeardWord[] {
    this.use(network);
    this.#engine.start();
    this.#engine.process_audio(sound, false, true);
    this.#engine.stop();
    return (this.#engine.get_alignment().w ?? [])
      .map(({ t, b, d }) => ({ word: t.replace(/\(\d+\)$/, ''), startMs: b * 1000, endMs: (b + d) * 1000 }))
      .filter(({ word }) => network.pronunciations.has(word) || LONE_PHONES.includes(word));
  }

  /** Holding only the words in use spares the 100 ms and the memory that the whole dictionary takes. */
  #setDictionary(pronunciations: Network['pronunciations']): void {
    const entries = [...pronunciations].flatMap(([word, all]) =>
      all.map((phones, index) => `${index === 0 ? word : `${word}(${index + 1})`} ${phones}`),
    );
    const dictionary = this.#withFile(entries, (words) =>
      this.#withFile(FILLERS, (fillers) =>
        this.#library._decoder_init_dict_s3file(this.#engine.cdecoder, words, fillers),
      ),
    );
    if (dictionary === 0) throw new Error('the decoder refused a dictionary');
  }

  #withFile(lines: readonly string[], use: (file: number) => number): number {
    return this.#withText(`${lines.join('\n')}\n`, (text, length) => {
      const file = this.#library._s3file_init(text, length);
      const result = use(file);
      this.#library._s3file_free(file);
      return result;
    });
  }

  #withText(text: string, use: (pointer: number, length: number) => number): number {
    const bytes = Buffer.from(`${text}\0`);
    const pointer = this.#library._malloc(bytes.length);
    this.#library.HEAPU8.set(bytes, pointer);
    const result = use(pointer, bytes.length - 1);
    this.#library._free(pointer);
    return result;
  }
}
