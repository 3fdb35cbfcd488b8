import type { Tool } from '../../protocol/offer.ts';
import type { Grammar } from '../../speech/engines.ts';
import { formsFor } from './forms.ts';
import { MAX_TEXT_LENGTH } from './understand.ts';

/** Everything that can be said, in English, to a device with these tools. */
export function grammarFor(tools: readonly Tool[]): Grammar {
  return formsFor(tools, 'en').map((form) =>
    form.map(({ wordings }) =>
      wordings.filter((wording) => wording.length <= MAX_TEXT_LENGTH && !/[%°]/.test(wording)),
    ),
  );
}
