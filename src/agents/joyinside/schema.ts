import * as z from 'zod';
import { optionalText } from '../loose-json.ts';

export interface HistoryMessage {
  readonly role: 'user' | 'assistant';
  readonly content: string;
}

/** What the platform fills in, inside `{"parameters": …}`. */
export interface Parameters {
  readonly request_id: string;
  readonly session_id: string;
  readonly round_id: string;
  readonly bot_id: string;
  readonly app_id: string;
  readonly lang: string;
  readonly long_term_memory: string;
  /** Ends with the current input. */
  readonly messages: readonly HistoryMessage[];
  readonly input: string;
  readonly system_time: string;
  readonly location: string;
  readonly rag_recall_result: string;
  readonly ext_info: Record<string, unknown>;
}

/** The fields that our server uses. The vendor's own example sends only `bot_id` and `input`. */
export const requestSchema = z.object({
  parameters: z.object({
    input: z.string(),
    session_id: optionalText,
    bot_id: optionalText,
    app_id: optionalText,
    lang: optionalText,
    location: optionalText,
    ext_info: z.record(z.string(), z.unknown()).nullish(),
  }),
});

export const messageSchema = z.object({ content: z.string() });

/** A code of 0 means success. */
export const errorSchema = z.object({ error_code: z.coerce.number(), error_message: z.string().nullish() });

export const DEFAULT_TOKEN_NAME = 'token';
