import * as z from 'zod';
import { bearer } from '../../core/http.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { logIn } from '../dolphinx/bus.ts';
import { serverUrl } from '../dolphinx/envelope.ts';
import * as structures from '../dolphinx/structures.ts';
import { dig, listAt } from '../loose-json.ts';
import { byFunctionName, functionTools } from '../tool-calls.ts';
import { BusWire, type Result, WIRE_RULES } from './dolphinx-wire.ts';
import type { Findings } from './findings.ts';
import { type Answer, COMMON_RULES, judgeAnswer, NO_COMMAND, type ProbeOptions, probeLeak } from './probe.ts';
import { outcomeOf, RawHttp, STREAM_RULE } from './raw-http.ts';
import { judgeCalls, TOOL_RULES } from './tool-call-rule.ts';

export const RULES = {
  ...WIRE_RULES,
  ...STREAM_RULE,
  agents: '/agent/accessible lists active agents as AgentInfo',
  paging: 'A list honours offset, and its size counts its items',
  models: "An agent's models are SelectableLlmInfo",
  skills: 'Skills are SkillInfo',
  session: '/session/create gives a SessionInfo with a new id',
  'llm-response': 'A reply, plain or in stream_end, is an LLMResponse',
  ...TOOL_RULES,
  messages: "A session's messages are MessageInfo, numbered upwards from 1",
  summary: 'A summary is a SummaryResult',
  ...COMMON_RULES,
};

type Rule = keyof typeof RULES;
type Settings = SettingsOf<'dolphinx'>;

/** The document does not say which fields may be absent, so only those that a client depends on must be there. */
function needing(structure: z.ZodObject, ...keys: string[]): z.ZodObject {
  const fields = Object.entries<z.ZodType>(structure.shape);
  return z.object(
    Object.fromEntries(fields.map(([key, field]) => [key, keys.includes(key) ? field : field.nullish()])),
  );
}

const listOf = (item: z.ZodType): z.ZodType => z.object({ items: z.array(item) });

const active = needing(structures.agentInfo, 'agentId', 'agentName', 'status').refine(
  ({ status, statusName }) => status === structures.ACTIVE && (statusName ?? 'ACTIVE') === 'ACTIVE',
  'only agents with the status 1, ACTIVE, are listed',
);

/** The rule `tool-calls` judges the calls. */
const reply = needing(structures.llmResponse.extend({ toolCalls: z.array(z.unknown()) }), 'content', 'finishReason');

const messages = z.object({
  items: z
    .array(needing(structures.messageInfo, 'messageId', 'sequenceNum', 'role', 'contentType', 'content'))
    .refine((items) => {
      const numbers = items.map(({ sequenceNum }) => Number(sequenceNum));
      return numbers[0] === 1 && numbers.every((number, index) => number > (numbers[index - 1] ?? 0));
    }, 'sequenceNum must start at 1 and rise'),
});

export async function probe(settings: Settings, options: ProbeOptions, findings: Findings<Rule>): Promise<void> {
  const { username, password = '' } = settings;
  const http = new RawHttp(findings, options, [password]);
  const server = serverUrl(settings.url);
  try {
    const token = username === undefined ? settings.token : await logIn(http.client, server, username, password);
    findings.keepSecret(token);
    const wire = new BusWire(http, server, { authorization: bearer(token), ...settings.headers }, findings);
    const agentId = await probeCatalogue(wire, settings, findings);
    if (agentId === undefined) return;
    await probeSessions(wire, agentId, options, findings);
    await wire.probeError();
    await http.probeToken(Boolean(token), wire.urlOf('agent.accessible'), {});
  } finally {
    http.close();
  }
}

/** Records whether a call succeeded with data that fits `schema`. */
function judge(rule: Rule, schema: z.ZodType, { raw, data }: Result, findings: Findings<Rule>): void {
  if (findings.expect(rule, raw.status === 200, outcomeOf(raw), raw.text)) findings.fit(rule, schema, data, raw.text);
}

/** For a route that the vendor has not confirmed, or that the user may not be allowed. */
function judgeIfServed(rule: Rule, schema: z.ZodType, result: Result, findings: Findings<Rule>): void {
  const { status } = result.raw;
  if ([403, 404, 405].includes(status)) findings.skip(`the server answered ${status}`, rule);
  else judge(rule, schema, result, findings);
}

/** Gives the agent to talk to. */
async function probeCatalogue(
  wire: BusWire,
  { agentName }: Settings,
  findings: Findings<Rule>,
): Promise<string | undefined> {
  const agents = await wire.call('agent.accessible', { query: 'offset=0&limit=100' });
  judge('agents', listOf(active), agents, findings);
  const items = listAt(agents.data, 'items');
  const chosen = items.find((item) => !agentName || [dig(item, 'agentId'), dig(item, 'agentName')].includes(agentName));
  const id = dig(chosen, 'agentId');
  findings.expect('agents', typeof id === 'string', `it lists no agent ${agentName ?? 'at all'}`, agents.raw.text);
  if (typeof id !== 'string') return undefined;

  findings.expect('paging', dig(agents.data, 'size') === items.length, `size must be ${items.length}`, agents.raw.text);
  const rest = await wire.call('agent.accessible', { query: 'offset=1&limit=100' });
  const skipped = listAt(rest.data, 'items').every((item) => dig(item, 'agentId') !== dig(items[0], 'agentId'));
  findings.expect('paging', rest.data !== undefined, `with offset=1 ${outcomeOf(rest.raw)}`, rest.raw.text);
  findings.expect('paging', skipped, 'offset=1 did not skip the first agent', rest.raw.text);

  const model = needing(structures.selectableLlmInfo, 'llmConfigId');
  judgeIfServed('models', listOf(model), await wire.call('agent.llm.selectable', { id }), findings);
  const skill = needing(structures.skillInfo, 'skillId', 'name');
  judgeIfServed('skills', listOf(skill), await wire.call('skill.list'), findings);
  return id;
}

async function probeSessions(
  wire: BusWire,
  agentId: string,
  options: ProbeOptions,
  findings: Findings<Rule>,
): Promise<void> {
  const tools = functionTools(byFunctionName(options.tools));

  async function create(): Promise<unknown> {
    const result = await wire.call('session.create', { json: { agentId, title: 'voxpin-check' } });
    judge('session', needing(structures.sessionInfo, 'sessionId', 'agentId'), result, findings);
    return dig(result.data, 'sessionId');
  }

  /** Sends `input`, then the results of any tool calls. */
  async function chat(sessionId: string, input: object, stream: boolean): Promise<Answer | undefined> {
    const json = { sessionId, ...input, tools, stream };
    const { raw, data, streamed = '' } = await (stream ? wire.stream(json) : wire.call('chat.completions', { json }));
    const answering = 'message' in input;
    // A stream that is merely malformed is the business of other rules.
    const failed = raw.status !== 200 || (stream ? raw.text.includes('STREAM_ERROR') : data === undefined);
    const rule = answering ? 'answers' : 'tool-results';
    if (failed) findings.expect(rule, false, outcomeOf(raw), raw.text);
    if (data === undefined) return undefined;
    const answer = {
      said: `${dig(data, 'content') || streamed}`,
      acted: listAt(data, 'toolCalls').length > 0,
      bytes: raw.text,
    };
    judgeAnswer(findings, rule, answer);
    findings.fit('llm-response', reply, data, raw.text);
    const toolResults = judgeCalls(listAt(data, 'toolCalls'), raw.text, findings);
    if (answering && toolResults.length > 0) await chat(sessionId, { toolResults }, stream);
    return answer;
  }

  const [first, second] = [await create(), await create()];
  if (typeof first !== 'string' || typeof second !== 'string') return;
  findings.expect('session', first !== second, 'two sessions were given one id', first);
  findings.skip(NO_COMMAND, 'tool-calls', 'tool-results');
  await chat(first, { message: options.text }, true);
  await probeLeak(
    findings,
    (message) => chat(first, { message }, false),
    async (message) => {
      const answer = await chat(second, { message }, false);
      const history = await wire.call('session.messages', { id: second });
      return answer && { ...answer, bytes: answer.bytes + history.raw.text };
    },
  );
  judgeIfServed('messages', messages, await wire.call('session.messages', { id: first }), findings);
  const summary = needing(structures.summaryResult, 'generated');
  judgeIfServed('summary', summary, await wire.call('session.summary', { id: first, json: { force: true } }), findings);
  for (const id of [first, second]) await wire.deleteSession(id);
}
