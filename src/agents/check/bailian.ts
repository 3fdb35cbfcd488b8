import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { urlUnder } from '../../core/http-api.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { CARD_PATHS, PROTOCOL_EXTENSION, TOKEN_HEADER } from '../bailian/schema.ts';
import { endpointOf } from '../bailian/transport.ts';
import { dig, jsonOf, listAt } from '../loose-json.ts';
import { judgeResponses, RESULT_RULES, type TaskAnswer } from './bailian-results.ts';
import type { Findings } from './findings.ts';
import { COMMON_RULES, judgeAnswer, NO_COMMAND, type ProbeOptions, probeLeak } from './probe.ts';
import { outcomeOf, RawHttp, type RawRequest, STREAM_RULE } from './raw-http.ts';

export const RULES = {
  card: 'The card is JSON with a name, a url and capabilities',
  'card-extension': "The card declares Bailian's extension",
  'card-skills': 'The card lists at least one skill',
  ...RESULT_RULES,
  context: 'A reply keeps the contextId of its message',
  'stream-url': "An agent that declares streaming takes message/stream at the card's url plus /stream",
  ...STREAM_RULE,
  ...COMMON_RULES,
};

type Rule = keyof typeof RULES;
type Settings = SettingsOf<'bailian'>;

const cardSchema = z.object({
  name: z.string(),
  url: z.url({ protocol: /^https?$/ }),
  capabilities: z.looseObject({}),
});

export async function probe(settings: Settings, options: ProbeOptions, findings: Findings<Rule>): Promise<void> {
  const http = new RawHttp(findings, options);
  const headers = { [TOKEN_HEADER]: settings.token, ...settings.headers };

  function request(id: string, method: string, text: string, user: string, contextId?: string): RawRequest {
    const metadata = {
      user: { userId: user },
      device: { clientIp: '192.0.2.1', deviceId: `${user}-device` },
      location: { city: '杭州', longitude: '120.15', latitude: '30.28' },
      userDefinedParams: {},
      chatId: randomUUID(),
    };
    const parts = [{ kind: 'text', text }];
    const message = { kind: 'message', messageId: randomUUID(), role: 'user', parts, contextId, metadata };
    return { json: { jsonrpc: '2.0', id, method, params: { message } }, headers, last: /"final": ?true/ };
  }

  async function send(url: URL, text: string, user: string, contextId?: string): Promise<TaskAnswer | undefined> {
    const id = randomUUID();
    const raw = await http.enter(url, request(id, 'message/send', text, user, contextId));
    if (!findings.expect('json-rpc', raw.status === 200 && !raw.trouble, outcomeOf(raw), raw.text)) return undefined;
    const answer = judgeResponses([{ json: jsonOf(raw.text), bytes: raw.text }], id, findings);
    if (contextId && answer?.contextId) {
      findings.expect('context', answer.contextId === contextId, `the message's was ${contextId}`, raw.text);
    }
    return answer;
  }

  async function stream(url: URL, user: string): Promise<void> {
    const id = randomUUID();
    const sent = request(id, 'message/stream', options.text, user);
    let raw = await http.send(urlUnder(url, '/stream'), sent);
    if (!findings.expect('stream-url', raw.status === 200 && raw.isEventStream, outcomeOf(raw), raw.text)) {
      raw = await http.send(url, sent);
    }
    if (!raw.isEventStream) return;
    const blocks = http.blocks(raw).filter(({ event }) => !/^(ping|heartbeat)$/i.test(event ?? ''));
    const answer = judgeResponses(blocks, id, findings, raw);
    if (answer) judgeAnswer(findings, 'answers', answer);
  }

  try {
    const card = await readCard(http, settings, headers, findings);
    if (!card) return;
    const user = (): string => `voxpin-check-${randomUUID().slice(0, 8)}`;
    const first = user();
    const answer = await send(card.url, options.text, first);
    findings.skip(NO_COMMAND, 'commands-last', 'command-fields');
    if (answer) judgeAnswer(findings, 'answers', answer);
    if (card.streams) await stream(card.url, user());
    else findings.skip('the card does not declare streaming', 'stream-url', 'stream-end', 'event-framing');
    if (!answer) return;
    await probeLeak(
      findings,
      (text) => send(card.url, text, first, answer.contextId),
      (text) => send(card.url, text, user()),
    );
    const bare = { ...request(randomUUID(), 'message/send', 'Hello', user()), headers: {} };
    await http.probeToken(Boolean(settings.token), card.url, bare, ({ text }) => !dig(jsonOf(text), 'result'));
  } finally {
    http.close();
  }
}

async function readCard(
  http: RawHttp,
  settings: Settings,
  headers: RawRequest['headers'],
  findings: Findings<Rule>,
): Promise<{ url: URL; streams: boolean } | undefined> {
  const given = new URL(settings.url);
  const raw = await http.enter(given.pathname === '/' ? urlUnder(given, CARD_PATHS[0]) : given, { headers });
  if (!findings.expect('card', raw.status === 200 && !raw.trouble, outcomeOf(raw), raw.text)) return undefined;
  const value = jsonOf(raw.text);
  const card = findings.fit('card', cardSchema, value, raw.text);
  if (value === undefined) return undefined;
  const declared = listAt(value, 'capabilities', 'extensions').some(
    (entry) => dig(entry, 'uri') === PROTOCOL_EXTENSION,
  );
  findings.expect(
    'card-extension',
    declared,
    `capabilities.extensions lacks ${PROTOCOL_EXTENSION}`,
    raw.text,
    '"capabilities"',
  );
  findings.expect('card-skills', listAt(value, 'skills').length > 0, 'Bailian refuses a card with no skill', raw.text);
  return card && { url: endpointOf(settings, card.url), streams: card.capabilities.streaming === true };
}
