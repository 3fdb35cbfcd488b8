import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Agent } from '../../conversation/agent.ts';
import type { DeviceManifest } from '../../conversation/manifest.ts';
import type { Clock } from '../../core/clock.ts';
import { bearer, type HttpHeaders } from '../../core/http.ts';
import type { HttpResponse } from '../../core/http-response.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { packOffer, packState } from '../carried-offer.ts';
import { httpClientFor, parseAnswer } from '../http-client.ts';
import { remoteAgent } from '../remote-agent.ts';
import type { Turn } from '../turn-based.ts';
import { DEFAULT_TOKEN_NAME, errorSchema, type HistoryMessage, messageSchema, type Parameters } from './schema.ts';

type Settings = SettingsOf<'joyinside'>;

/** Past either limit the oldest turns leave the history. */
const MAX_HISTORY_TURNS = 20;
const MAX_HISTORY_LENGTH = 64 * 1024;

const anything = z.unknown();

export function createJoyinsideAgent(settings: Settings, clock: Clock): Agent {
  const { url, headers } = placeToken(settings);
  const http = httpClientFor(settings, clock, { headers: { accept: 'text/event-stream', ...headers } });

  return remoteAgent(http, clock, (info) => {
    const constant = sessionParameters(settings, info);
    const history: HistoryMessage[] = [];
    return async (turn) => {
      const question: HistoryMessage = { role: 'user', content: turn.text };
      const parameters: Parameters = {
        ...constant,
        ext_info: { ...constant.ext_info, ...(await packState(info, turn)) },
        request_id: randomUUID(),
        round_id: turn.id,
        messages: [...history, question],
        input: turn.text,
        system_time: systemTime(new Date(clock.now())),
      };
      const response = await http.request(url, { json: { parameters }, signal: turn.signal });
      let content = '';
      let done = false;
      try {
        for await (const piece of readReply(response, turn)) {
          content += piece;
          turn.say(piece);
        }
        done = true;
      } finally {
        // The user heard as much as came, even of a reply that was interrupted or broke off.
        if (done || content) remember(history, question, { role: 'assistant', content });
      }
    };
  });
}

/** The URL and headers of a request, with the token where the settings want it. */
export function placeToken({ url: address, token, tokenIn, tokenName }: Settings): { url: URL; headers: HttpHeaders } {
  const url = new URL(address);
  if (!token) return { url, headers: {} };
  if (tokenIn === 'query') {
    url.searchParams.set(tokenName ?? DEFAULT_TOKEN_NAME, token);
    return { url, headers: {} };
  }
  const name = tokenName?.toLowerCase() ?? 'authorization';
  // A token with a space in it brings its own scheme.
  return { url, headers: { [name]: name === 'authorization' && !token.includes(' ') ? bearer(token) : token } };
}

function sessionParameters(
  settings: Settings,
  info: DeviceManifest,
): Omit<Parameters, 'request_id' | 'round_id' | 'messages' | 'input' | 'system_time'> {
  const { deviceId, lang, city, longitude, latitude } = info.context;
  return {
    session_id: randomUUID(),
    bot_id: deviceId ?? info.clientId,
    app_id: settings.appId ?? info.agentId,
    lang: lang ?? '',
    long_term_memory: settings.longTermMemory ?? '',
    location: city ?? (longitude && latitude ? `${longitude},${latitude}` : ''),
    rag_recall_result: settings.ragRecallResult ?? '',
    ext_info: packOffer(info),
  };
}

/** Yields the text, and hands each Instruction to the turn. Other events, such as PING, mean nothing here. */
async function* readReply(response: HttpResponse, turn: Turn): AsyncGenerator<string> {
  for await (const { event, data } of response.events()) {
    // Events with no blank line between them read as one, which holds all their data and would pass for a bare Done.
    if (/^\{.*\}\n\{/.test(data)) throw response.error('bad_response', 'sent events with no blank line between them');
    if (event === 'Done') return;
    if (event === 'Message') {
      const { content } = parseAnswer(response, data, messageSchema, "a Message event's JSON");
      if (content) yield content;
    } else if (event === 'Instruction') {
      turn.instruct(parseAnswer(response, data, anything, "an Instruction event's JSON"));
    } else if (event === 'Error') {
      const { error_code, error_message } = parseAnswer(response, data, errorSchema, "an Error event's JSON");
      if (error_code !== 0) throw response.error('agent_failed', `reported error ${error_code}`, error_message ?? '');
    }
  }
  throw response.error('cut_short', 'was cut short: the stream ended without Done');
}

function remember(history: HistoryMessage[], question: HistoryMessage, answer: HistoryMessage): void {
  history.push(question, answer);
  const length = (): number => history.reduce((sum, { content }) => sum + content.length, 0);
  while (history.length > 2 * MAX_HISTORY_TURNS || length() > MAX_HISTORY_LENGTH) history.splice(0, 2);
}

/** `yyyy-MM-dd HH:mm:00`, in local time. */
export function systemTime(now: Date): string {
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return `${local.toISOString().slice(0, 16).replace('T', ' ')}:00`;
}
