import type { Form, Meaning } from './forms.ts';
import { tokensOf } from './words.ts';

/** No command is this long, so longer text is not examined. */
export const MAX_TEXT_LENGTH = 200;

function match([slot, ...rest]: Form, tokens: readonly string[]): Meaning | undefined {
  if (!slot) return tokens.length === 0 ? {} : undefined;
  for (let length = 0; length <= tokens.length; length++) {
    const head = slot.read(tokens.slice(0, length));
    const tail = head && match(rest, tokens.slice(length));
    if (tail) return { ...head, ...tail };
  }
  return undefined;
}

/** Only a text that is one form from end to end has a meaning, so a "not" or an "if" anywhere in it leaves none. */
export function understand(text: string, forms: readonly Form[]): Meaning | undefined {
  if (text.length > MAX_TEXT_LENGTH) return undefined;
  const tokens = tokensOf(text);
  const isQuestion = /[?？]/.test(text);
  for (const form of forms) {
    const meaning = match(form, tokens);
    if (!meaning) continue;
    // A profile's phrase may itself be a question.
    const moves = meaning.thing !== undefined && meaning.act !== 'ask';
    return isQuestion && moves ? undefined : meaning;
  }
  return undefined;
}
