import type { Tool } from '../../protocol/offer.ts';
import { formsFor } from './forms.ts';
import { isPercentage, nameOf, type Thing, thingsOf } from './things.ts';
import { understand } from './understand.ts';
import { type Lang, langOf } from './words.ts';

const MAX_HINTS = 8;

function examples(thing: Thing, lang: Lang): string[] {
  const name = nameOf(thing, lang);
  const middle = Math.round((thing.minimum + thing.maximum) / 2);
  if (thing.kind === 'absent') return [];
  if (thing.kind === 'reading') return [lang === 'en' ? `is the ${name} on` : `${name}开着吗`];
  if (thing.kind === 'level') {
    const unit = isPercentage(thing) ? ' percent' : '';
    return [lang === 'en' ? `set the ${name} to ${middle}${unit}` : `把${name}调到${middle}`];
  }
  return lang === 'en'
    ? [`turn on the ${name}`, `turn off the ${name}`, `is the ${name} on`]
    : [`打开${name}`, `关闭${name}`, `${name}开着吗`];
}

/** A few sentences that the local agent understands for these tools: one for each thing before a second for any. */
export function hintsFor(tools: readonly Tool[], lang: Lang): string[] {
  const forms = formsFor(tools, lang);
  const groups = [
    ...thingsOf(tools).map((thing) => examples(thing, lang)),
    ...tools.map(({ phrases = [] }) => phrases.filter((phrase) => langOf(phrase) === lang)),
  ];
  return [0, 1, 2]
    .flatMap((rank) => groups.flatMap((group) => group[rank] ?? []))
    .slice(0, MAX_HINTS)
    .filter((hint) => understand(hint, forms));
}
