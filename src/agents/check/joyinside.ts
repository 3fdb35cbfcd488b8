import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { placeToken, systemTime } from '../joyinside/client.ts';
import type { HistoryMessage, Parameters } from '../joyinside/schema.ts';
import { dig } from '../loose-json.ts';
import type { Findings } from './findings.ts';
import { type Answer, COMMON_RULES, judgeAnswer, NO_COMMAND, type ProbeOptions, probeLeak } from './probe.ts';
import { type Block, outcomeOf, type Raw, RawHttp, type RawRequest, STREAM_RULE } from './raw-http.ts';

export const RULES = {
  'event-stream': 'The response is a 200 with text/event-stream',
  ...STREAM_RULE,
  'event-id': 'Each event has a whole number as its id',
  'event-name': 'Each event is a Message, an Instruction, an Error or Done',
  'message-data': 'A Message has a string content, and its node_ fields have their types',
  'instruction-data': "An Instruction's data is a JSON object",
  'error-data': 'An Error has an integer error_code and a string error_message',
  order: 'Every Message comes before any Instruction',
  done: 'The stream ends with Done, unless it reports an error',
  'done-last': "Done's data is a JSON object, and no event follows it",
  ...COMMON_RULES,
};

type Rule = keyof typeof RULES;

const object = z.looseObject({});

/** The rule and the shape of each event's data. */
const EVENTS = new Map<string | undefined, [Rule, z.ZodType]>([
  [
    'Message',
    [
      'message-data',
      z.object({
        content: z.string(),
        node_title: z.string().nullish(),
        node_seq_id: z.string().nullish(),
        node_is_finish: z.boolean().nullish(),
        node_id: z.string().nullish(),
      }),
    ],
  ],
  ['Instruction', ['instruction-data', object]],
  ['Error', ['error-data', z.object({ error_code: z.int(), error_message: z.string() })]],
  ['Done', ['done-last', object]],
]);

export async function probe(
  settings: SettingsOf<'joyinside'>,
  options: ProbeOptions,
  findings: Findings<Rule>,
): Promise<void> {
  const http = new RawHttp(findings, options);
  const { url, headers } = placeToken(settings);

  function request(session: string, input: string, history: HistoryMessage[] = []): RawRequest {
    const parameters: Parameters = {
      request_id: randomUUID(),
      session_id: session,
      round_id: randomUUID(),
      bot_id: `voxpin-check-${session.slice(0, 8)}`,
      app_id: settings.appId ?? 'voxpin-check',
      lang: 'en',
      long_term_memory: '',
      messages: [...history, { role: 'user', content: input }],
      input,
      system_time: systemTime(new Date(options.clock.now())),
      location: '',
      rag_recall_result: '',
      ext_info: {},
    };
    return { json: { parameters }, headers: { ...headers, ...settings.headers }, last: /^event: ?Done/m };
  }

  function judge(raw: Raw): Answer | undefined {
    if (!findings.expect('event-stream', raw.status === 200 && raw.isEventStream, outcomeOf(raw), raw.text)) return;
    // The platform's events are Coze's, whose agents keep a stream alive with PING.
    const blocks = http.blocks(raw).filter(({ event }) => event !== 'PING');
    for (const block of blocks) judgeEvent(block, findings);
    return judgeSequence(blocks, raw, findings);
  }

  try {
    const [first, second] = [randomUUID(), randomUUID()];
    const answer = judge(await http.enter(url, request(first, options.text)));
    findings.skip(NO_COMMAND, 'instruction-data', 'order');
    findings.skip('no Error came', 'error-data');
    if (!answer) return;
    judgeAnswer(findings, 'answers', answer);
    const history: HistoryMessage[] = [
      { role: 'user', content: options.text },
      { role: 'assistant', content: answer.said },
    ];
    await probeLeak(
      findings,
      async (text) => judge(await http.send(url, request(first, text, history))),
      async (text) => judge(await http.send(url, request(second, text))),
    );
    const bare = { ...request(randomUUID(), 'Hello'), headers: {} };
    await http.probeToken(
      Boolean(settings.token),
      new URL(settings.url),
      bare,
      ({ text }) =>
        !/^event: ?(Message|Instruction)/m.test(text) && (/^event: ?Error/m.test(text) || !/^event: ?Done/m.test(text)),
    );
  } finally {
    http.close();
  }
}

function judgeEvent({ id, event, json, bytes }: Block, findings: Findings<Rule>): void {
  findings.expect('event-id', /^\d+$/.test(id ?? ''), id ? 'its id is not a whole number' : 'it has no id', bytes);
  const shape = EVENTS.get(event);
  findings.expect(
    'event-name',
    shape !== undefined,
    event ? 'the platform knows no such event' : 'it has no name',
    bytes,
  );
  if (shape) findings.fit(shape[0], shape[1], json, bytes);
}

/** Gives undefined for a stream that did not reach its end. */
function judgeSequence(blocks: Block[], raw: Raw, findings: Findings<Rule>): Answer | undefined {
  const from = (event: string): Block[] => {
    const index = blocks.findIndex((block) => block.event === event);
    return index < 0 ? [] : blocks.slice(index);
  };
  const [instruction, ...later] = from('Instruction');
  const late = later.find(({ event }) => event === 'Message');
  if (instruction)
    findings.expect('order', !late, 'an Instruction came before a Message', instruction.bytes + late?.bytes);
  const [done, extra] = from('Done');
  if (done) findings.expect('done-last', !extra, 'an event came after Done', done.bytes + extra?.bytes);

  const error = blocks.find(({ event, json }) => event === 'Error' && dig(json, 'error_code') !== 0);
  const problem = `no Done came${raw.trouble ? `: ${raw.trouble}` : ' before the stream ended'}`;
  if (!findings.expect('done', Boolean(done ?? error), problem, raw.text)) return undefined;
  const said = blocks.map(({ event, json }) => (event === 'Message' ? dig(json, 'content') : '')).join('');
  return { said, acted: instruction !== undefined, failed: error !== undefined, bytes: error?.bytes ?? raw.text };
}
