import * as z from 'zod';
import { readDuration } from '../../core/duration.ts';

export const MAX_DURATION_MS = 24 * 3_600_000;

/** A number with its unit. A bare number is refused, since 3 may be meant as seconds or as milliseconds. */
function measure(pattern: RegExp, example: string): z.ZodString {
  return z.string().regex(pattern, `must be a number with its unit, such as ${example}`);
}

/** In milliseconds once parsed. */
export const duration = z
  .string()
  .refine((text) => readDuration(text) !== undefined, 'must be a number with its unit, such as 300ms or 2s')
  .transform((text) => readDuration(text) as number)
  .refine((spanMs) => spanMs <= MAX_DURATION_MS, 'must be at most a day');

/** From 0 to 1 once parsed. */
export const share = measure(/^\d+(\.\d+)? ?%$/, '10%')
  .transform((text) => Number.parseFloat(text) / 100)
  .refine((part) => part <= 1, 'must be at most 100%');

export const decibels = measure(/^-?\d{1,2}(\.\d+)? ?d[Bb](FS)?$/, '20dB').transform(Number.parseFloat);

export const words = z.string().trim().min(1, 'is empty');

const pattern = z.string().check((context) => {
  try {
    new RegExp(context.value, 'iu');
  } catch (error) {
    context.issues.push({ code: 'custom', input: context.value, message: (error as SyntaxError).message });
  }
});

const textRules = z.strictObject({
  is: z.string().optional().describe('The whole text, exactly.'),
  contains: z.string().optional().describe('A part of the text, in either case.'),
  matches: pattern.optional().describe('A regular expression, in either case.'),
});

/** A set of keys, or text that stands for its key `main`. Unlike a union, it keeps the errors of the keys. */
export function shorthand<L extends z.ZodType>(
  main: string,
  long: L,
  faultOf?: (input: unknown) => string | undefined,
): z.ZodType<z.output<L>, string | z.input<L>> {
  const expand = (input: unknown, context: z.core.ParsePayload): unknown => {
    const message = faultOf?.(input);
    if (message) context.issues.push({ code: 'custom', input, message });
    // The loader answers this issue with the text as it was written, so that 1.50 does not become "1.5".
    if (typeof input === 'number' || typeof input === 'boolean') {
      context.issues.push({ code: 'invalid_type', expected: 'string', input });
    }
    return typeof input === 'string' ? { [main]: input } : input;
  };
  return z.preprocess(expand, long).meta({ shorthand: true }) as never;
}

const ANY_TEXT = 'is empty, so any text would fit. Write {} if that is meant; text that begins with # needs quotes';

/** For `never`, where a value that was left empty forbids more and so hides nothing. */
export const looseTextMatch = shorthand('is', textRules);

export const textMatch = shorthand('is', textRules, (input) => {
  const { contains, matches } = Object(input);
  return input === null || contains === '' || matches === '' ? ANY_TEXT : undefined;
});
export type TextMatch = z.output<typeof textMatch>;

export function textFits({ is, contains, matches }: TextMatch, text: string): boolean {
  return (
    (is === undefined || text === is) &&
    (contains === undefined || text.toLowerCase().includes(contains.toLowerCase())) &&
    (matches === undefined || new RegExp(matches, 'iu').test(text))
  );
}

export function describeDuration(spanMs: number): string {
  return Math.abs(spanMs) < 1000 ? `${Number(spanMs.toFixed(1))} ms` : `${Number((spanMs / 1000).toFixed(3))} s`;
}

export function describeShare(part: number): string {
  return `${Number((part * 100).toFixed(2))}%`;
}

/** Capitals and punctuation cannot be heard, so they do not count in the whole of a transcript. */
export function spokenTextFits({ is, ...rest }: TextMatch, text: string): boolean {
  return (is === undefined || asSpoken(is) === asSpoken(text)) && textFits(rest, text);
}

/** Anything but letters with their marks, digits, apostrophes and a minus sign. */
const UNSPOKEN = /(?:(?!(?<![\p{L}\p{N}])-\d)[^\p{L}\p{M}\p{N}'])+/gu;
/** Chinese and Japanese put no space between words, so punctuation leaves none there. */
const BY_UNSPACED = / (?=[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}])|(?<=[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}]) /gu;

function asSpoken(text: string): string {
  const plain = text.normalize('NFKC').toLowerCase().replaceAll('’', "'");
  return plain.replace(UNSPOKEN, ' ').replace(BY_UNSPACED, '').trim();
}
