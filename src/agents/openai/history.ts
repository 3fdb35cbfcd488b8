import type { Image } from '../../protocol/messages.ts';
import { jsonOf } from '../loose-json.ts';
import type { ToolCall } from '../tool-calls.ts';
import type { Round } from '../tool-loop.ts';

/** Of earlier turns as JSON: about 16,000 tokens of English. The oldest turns go first. */
export const MAX_HISTORY_LENGTH = 64 * 1024;

type Part = { type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } };

export type Message =
  | { role: 'system' | 'user'; content: string | Part[] }
  | { role: 'assistant'; content: string | null; tool_calls?: readonly ToolCall[] }
  | { role: 'tool'; tool_call_id: string; content: string };

/** How each format's first bytes read in base64. JPEG is taken for the rest. */
const IMAGE_FORMATS = { iVBOR: 'png', R0lGO: 'gif', UklGR: 'webp' };

function imageUrl({ type, value }: Image): string {
  if (type === 'url' || value.startsWith('data:')) return value;
  const format = Object.entries(IMAGE_FORMATS).find(([start]) => value.startsWith(start))?.[1] ?? 'jpeg';
  return `data:image/${format};base64,${value}`;
}

export function userMessage(text: string, images: readonly Image[]): Message {
  const parts = images.map((image): Part => ({ type: 'image_url', image_url: { url: imageUrl(image) } }));
  return { role: 'user', content: parts.length === 0 ? text : [{ type: 'text', text }, ...parts] };
}

/** Servers that parse the arguments of earlier calls refuse the whole request if they are not a JSON object. */
function withObjectArguments(call: ToolCall): ToolCall {
  const value = jsonOf(call.function.arguments);
  const isObject = value instanceof Object && !Array.isArray(value);
  return isObject ? call : { ...call, function: { ...call.function, arguments: '{}' } };
}

export function roundMessages({ spoken, calls, results }: Round): Message[] {
  if (calls.length === 0) return [{ role: 'assistant', content: spoken || '(no reply)' }];
  return [
    { role: 'assistant', content: spoken || null, tool_calls: calls.map(withObjectArguments) },
    ...results.map(({ toolCallId, content }): Message => ({ role: 'tool', tool_call_id: toolCallId, content })),
  ];
}

/** Earlier turns, kept and dropped whole so that no call loses its result. Images are not kept. */
export class History {
  readonly #maxTurns: number;
  readonly #turns: { messages: Message[]; length: number }[] = [];
  #length = 0;

  constructor(maxTurns: number) {
    this.#maxTurns = maxTurns;
  }

  messages(): Message[] {
    return this.#turns.flatMap(({ messages }) => messages);
  }

  /** A request that got no answer at all is forgotten, lest the model carry it out in a later turn. */
  add(text: string, rounds: readonly Round[]): void {
    if (!rounds.some(({ spoken, calls }) => spoken || calls.length > 0)) return;
    // Some chat templates insist that the assistant speaks between a result and the next request.
    const ending: Round[] = rounds.at(-1)?.calls.length ? [{ spoken: '', calls: [], results: [] }] : [];
    const messages = [userMessage(text, []), ...[...rounds, ...ending].flatMap(roundMessages)];
    const length = JSON.stringify(messages).length;
    this.#turns.push({ messages, length });
    this.#length += length;
    while (this.#turns.length > this.#maxTurns || this.#length > MAX_HISTORY_LENGTH) {
      this.#length -= this.#turns.shift()?.length ?? 0;
    }
  }
}
