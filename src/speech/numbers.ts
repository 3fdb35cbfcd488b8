export const SMALL =
  `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen`.split(/\s+/);
export const TENS = ['', '', 'twenty', 'thirty', 'forty', 'fifty', 'sixty', 'seventy', 'eighty', 'ninety'];
export const NUMBER_WORDS: ReadonlySet<string> = new Set([...SMALL, ...TENS.slice(2), 'hundred']);

/** The largest number that can be said. Larger ones can be typed in digits. */
export const MAX_SPOKEN_NUMBER = 999;

/** The ways to say a whole number from 0 to 999 in English, the plainest first. */
export function englishNumbers(value: number): string[] {
  if (value < 20) return SMALL.slice(value, value + 1);
  if (value < 100) return [[TENS[Math.floor(value / 10)], SMALL[value % 10 || -1]].join(' ').trim()];
  const hundreds = value < 200 ? ['one hundred', 'a hundred'] : [`${SMALL[Math.floor(value / 100)]} hundred`];
  const [rest] = englishNumbers(value % 100);
  return value % 100 === 0 ? hundreds : hundreds.flatMap((head) => [`${head} ${rest}`, `${head} and ${rest}`]);
}
