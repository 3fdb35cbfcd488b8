import { concat, SPEECH_RATE } from '../audio/pcm.ts';
import { resample } from '../audio/resample.ts';
import { asVoxpinError, VoxpinError } from '../core/errors.ts';
import { ProgramSynthesiser } from './program-synthesiser.ts';

/** `-b 1` is UTF-8 whatever the locale. The plain `cmn` voice reads its own pinyin as English. */
const ESPEAK = ['espeak-ng', '-v', 'cmn-latn-pinyin', '-b', '1', '--stdout'] as const;
const MISSING =
  'Chinese is not spoken without espeak-ng. Install it with `sudo apt install espeak-ng`, `brew install espeak-ng`, ' +
  'or on Windows from https://github.com/espeak-ng/espeak-ng/releases, so that it is on the PATH';

/** From one Latin letter to another, with no Chinese between. */
const ENGLISH = /([a-z](?:[ -~\p{Script=Latin}’°]*[a-z])?)/iu;
/** Samples quieter than this at either end of a part are the voice's own pause. */
const QUIET = 200;
/** How many samples of that pause stay: 40 ms. */
const MARGIN = SPEECH_RATE / 25;

/** Japanese shares its characters, but would be nonsense in this voice. */
export function holdsChinese(text: string): boolean {
  return /\p{Script=Han}/u.test(text) && !/[\p{Script=Hiragana}\p{Script=Katakana}]/u.test(text);
}

/** Spells out what espeak-ng would skip or read in English: a decimal point, a minus, a range, a time and units. */
function spelledOut(text: string): string {
  return text
    .replace(
      /(\d{1,2}):(\d\d)\b/g,
      (_, hours, minutes) => `${Number(hours)}点${minutes === '00' ? '' : `${minutes}分`}`,
    )
    .replace(/(?<=[\d%度C℃]) ?[~～] ?(?=-?\d)|(?<![\d-]|-\d\d?)(\d+)-(?=\d+(?![\d-]))/g, '$1到')
    .replace(/(?<![\w])[-−](?=\d)/g, '负')
    .replace(/([\d.]*\d) ?[%％]/g, '百分之$1')
    .replace(
      /(?<=\d)\.(\d+)/g,
      (_, digits: string) => `点${[...digits].map((digit) => '零一二三四五六七八九'[Number(digit)]).join('')}`,
    )
    .replace(/ ?(?:°C|℃)/g, '摄氏度')
    .replace(/ ?(?:°F|℉)/g, '华氏度')
    .replace(/°/g, '度');
}

/** A text's parts in order, each for the voice that can say it. Numbers beside Chinese are Chinese. */
export function partsByLanguage(text: string): { text: string; english: boolean }[] {
  return spelledOut(text)
    .split(ENGLISH)
    .map((part, index) => ({ text: part, english: index % 2 === 1 }))
    .filter((part) => /[\p{L}\p{N}]/u.test(part.text));
}

/** Mandarin from espeak-ng, which is under the GPL and so only ever an outside program. */
export class Mandarin {
  readonly #espeak = new ProgramSynthesiser(ESPEAK);

  /** espeak-ng would read English words as pinyin, so they go to `speakEnglish`. Rejects as `no_voice` without espeak-ng. */
  async speak(
    text: string,
    signal: AbortSignal,
    speakEnglish: (words: string) => Promise<Int16Array>,
  ): Promise<Int16Array> {
    const sounds: Int16Array[] = [];
    for (const part of partsByLanguage(text)) {
      sounds.push(await (part.english ? speakEnglish(part.text) : this.#speakChinese(part.text, signal)));
    }
    return concat(sounds.map((sound, index) => (index < sounds.length - 1 ? withoutPauses(sound) : sound)));
  }

  close(): Promise<void> {
    return this.#espeak.close();
  }

  async #speakChinese(text: string, signal: AbortSignal): Promise<Int16Array> {
    try {
      return await resample(await this.#espeak.synthesise(text, signal), SPEECH_RATE);
    } catch (error) {
      const cause = asVoxpinError(error).cause as NodeJS.ErrnoException | undefined;
      throw cause?.code === 'ENOENT' ? new VoxpinError('no_voice', MISSING) : error;
    }
  }
}

function withoutPauses(samples: Int16Array): Int16Array {
  const isLoud = (sample: number): boolean => Math.abs(sample) > QUIET;
  return samples.subarray(Math.max(0, samples.findIndex(isLoud) - MARGIN), samples.findLastIndex(isLoud) + MARGIN);
}
