export type Lang = 'en' | 'zh';

const SMALL = `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen`.split(/\s+/);
const TENS = ['', '', 'twenty', 'thirty', 'forty', 'fifty', 'sixty', 'seventy', 'eighty', 'ninety'];
const CHINESE_DIGITS = '零一二三四五六七八九';

/** The largest number that can be said. Larger ones can be typed in digits. */
export const MAX_SPOKEN_NUMBER = 999;

export function langOf(text: string): Lang {
  return /\p{Script=Han}/u.test(text) ? 'zh' : 'en';
}

/** Lower-case words, numbers with their signs, `%` and `°`, and Chinese characters one by one. */
export function tokensOf(text: string): string[] {
  const plain = text.normalize('NFKC').toLowerCase().replaceAll('’', "'").replaceAll('−', '-');
  return (
    plain.match(/\p{sc=Han}|(?:(?<![a-z\d])-)?(?:\d*\.)?\d+|[%°]|(?:(?!\p{sc=Han})[\p{L}\p{M}])+(?:'[a-z]+)*/gu) ?? []
  );
}

/** The ways to say a whole number from 0 to 999 in English, the plainest first. */
export function englishNumbers(value: number): string[] {
  if (value < 20) return SMALL.slice(value, value + 1);
  if (value < 100) return [[TENS[Math.floor(value / 10)], SMALL[value % 10 || -1]].join(' ').trim()];
  const hundreds = value < 200 ? ['one hundred', 'a hundred'] : [`${SMALL[Math.floor(value / 100)]} hundred`];
  const [rest] = englishNumbers(value % 100);
  return value % 100 === 0 ? hundreds : hundreds.flatMap((head) => [`${head} ${rest}`, `${head} and ${rest}`]);
}

function chineseNumber(value: number): string {
  const [hundreds, tens, ones] = [100, 10, 1].map((unit) => CHINESE_DIGITS[Math.floor(value / unit) % 10]);
  return `${hundreds}百${tens}十${ones}`
    .replace(/^零百(零十|一(?=十))?/, '')
    .replace('零十', '零')
    .replace(/(?<=.)零+$/, '');
}

/** One spelling for tokens that are said alike, so that "relay 2" is "relay two". */
export function spelled(tokens: readonly string[]): string {
  return tokens.map((token) => (/^\d{1,3}$/.test(token) ? englishNumbers(Number(token))[0] : token)).join(' ');
}

/** An identifier as people say it: `desk_lamp` and `deskLamp` are "desk lamp". */
export function spokenName(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[_\s-]+/g, ' ')
    .trim()
    .toLowerCase();
}

const NUMBER_WORDS: ReadonlyMap<string, number> = new Map(
  Array.from({ length: MAX_SPOKEN_NUMBER + 1 }, (_, value) =>
    [...englishNumbers(value), [...chineseNumber(value)].join(' ')].map((words) => [words, value] as const),
  ).flat(),
);

/** Reads a number in digits, English words or Chinese numerals. */
export function numberOf(tokens: readonly string[]): number | undefined {
  const [, minus, text = ''] = /^(minus |负 )?(.*)$/.exec(tokens.join(' ')) ?? [];
  const size = /^-?[\d.]+$/.test(text) ? Number(text) : NUMBER_WORDS.get(text.replace(/^两 百/, '二 百'));
  return minus && size ? -size : size;
}
