import type { Image } from '../../conversation/messages.ts';
import { jsonOf } from '../loose-json.ts';
import type { ToolCall } from '../tool-calls.ts';
import type { Round } from '../tool-loop.ts';
import type { Reasoning } from './reasoning.ts';

/** The length of earlier turns as JSON: about 16,000 tokens of English. The oldest turns go first. */
const MAX_HISTORY_LENGTH = 64 * 1024;

const BLANK_REASONING: Reasoning = { fields: { reasoning_content: '' }, parts: [] };

type Part = { type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } };

export type Message =
  | { role: 'system' | 'user'; content: string | Part[] }
  | { role: 'assistant'; content: string | readonly object[] | null; tool_calls?: readonly ToolCall[] | undefined }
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

export function roundMessages(round: Round, withReasoning: boolean): Message[] {
  const { spoken, calls, results } = round;
  const { fields, parts = [] } = (withReasoning && round.reasoning) || {};
  const text = spoken || (calls.length === 0 ? '(no reply)' : null);
  const content = parts.length === 0 ? text : [...parts, ...(text ? [{ type: 'text', text }] : [])];
  return [
    {
      role: 'assistant',
      content,
      ...fields,
      tool_calls: calls.length > 0 ? calls.map(withObjectArguments) : undefined,
    },
    ...results.map(({ toolCallId, content }): Message => ({ role: 'tool', tool_call_id: toolCallId, content })),
  ];
}

/** Earlier turns, kept and dropped whole so that no call loses its result. Images are not kept. */
export class History {
  readonly #maxTurns: number;
  readonly #turns: { text: string; rounds: readonly Round[]; length: number }[] = [];

  constructor(maxTurns: number) {
    this.#maxTurns = maxTurns;
  }

  messages(withReasoning: boolean): Message[] {
    return this.#turns.flatMap(({ text, rounds }) => [
      userMessage(text, []),
      ...rounds.flatMap((round) => roundMessages(round, withReasoning)),
    ]);
  }

  /** A request that got no answer at all is forgotten, so that the model does not carry it out in a later turn. */
  add(text: string, made: readonly Round[]): void {
    if (!made.some(({ spoken, calls }) => spoken || calls.length > 0)) return;
    // Some chat templates insist that the assistant speaks between a result and the next request.
    const ending: Round[] = made.at(-1)?.calls.length ? [{ spoken: '', calls: [], results: [] }] : [];
    // DeepSeek wants its field in each message of a turn that called a tool, even in one that broke off.
    const blank = typeof made[0]?.reasoning?.fields.reasoning_content === 'string' ? BLANK_REASONING : undefined;
    const rounds = [...made, ...ending].map((round) => ({ ...round, reasoning: round.reasoning ?? blank }));
    this.#turns.push({ text, rounds, length: JSON.stringify([text, rounds]).length });
    while (this.#turns.length > this.#maxTurns || this.#length > MAX_HISTORY_LENGTH) this.#turns.shift();
  }

  clear(): void {
    this.#turns.length = 0;
  }

  get #length(): number {
    return this.#turns.reduce((sum, { length }) => sum + length, 0);
  }
}
