import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { callerGone } from '../../src/agents/serving/endpoint.ts';
import { HostedSession } from '../../src/agents/serving/hosted-session.ts';
import { systemClock } from '../../src/core/clock.ts';
import { Events } from '../../src/core/events.ts';

export const MODEL = 'test-model';

const COMMON = { id: 'chatcmpl-1', created: 1, model: MODEL };

export function chunk(delta, finishReason = null) {
  const choices = [{ index: 0, delta, finish_reason: finishReason }];
  return `data: ${JSON.stringify({ ...COMMON, object: 'chat.completion.chunk', choices })}\n\n`;
}

export function completion(message, finishReason = 'stop') {
  const choices = [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: finishReason }];
  return { ...COMMON, object: 'chat.completion', choices };
}

/** The end of a stream: each call in three fragments, those of different calls interleaved. */
export function streamEnd(calls = []) {
  const pieces = [
    ({ id, type, function: { name } }) => ({ id, type, function: { name, arguments: '' } }),
    (call) => ({ function: { arguments: call.function.arguments.slice(0, 4) } }),
    (call) => ({ function: { arguments: call.function.arguments.slice(4) } }),
  ];
  const fragments = pieces.flatMap((piece) => calls.map((call, index) => ({ index, ...piece(call) })));
  const chunks = fragments.map((fragment) => chunk({ tool_calls: [fragment] }));
  return `${chunks.join('')}${chunk({}, calls.length > 0 ? 'tool_calls' : 'stop')}data: [DONE]\n\n`;
}

/**
 * Any Agent behind OpenAI's chat completions, on loopback. A conversation is known by its user messages.
 * Like many local models it numbers the calls of every round from call_0.
 */
export async function serveOpenai(agent, { token = undefined, port = 0, clock = systemClock } = {}) {
  const serving = { agent, clock, events: new Events(clock), tools: [], allowFetch: [] };
  const sessions = new Map();
  const opened = [];
  const requests = [];

  function open(tools = []) {
    const offered = tools.map(({ function: { parameters, ...tool } }) => ({ ...tool, inputSchema: parameters }));
    const info = { clientId: `caller-${opened.length}`, agentId: 'openai', tools: offered, context: {} };
    opened.push(new HostedSession(serving, info, { awaitsResults: true }));
    return opened.at(-1);
  }

  function answer({ messages, tools }, reader) {
    const asked = messages.filter(({ role }) => role === 'user').map(({ content }) => content);
    const key = JSON.stringify(asked);
    if (messages.at(-1).role === 'tool') {
      const results = messages.slice(messages.findLastIndex(({ role }) => role !== 'tool') + 1);
      const session = sessions.get(key).find(({ awaited }) => awaited.length > 0);
      const byId = session.awaited.map((id, index) => [id, { state: {}, ...JSON.parse(results[index].content) }]);
      return session.resume(new Map(byId), reader);
    }
    const session = sessions.get(JSON.stringify(asked.slice(0, -1)))?.at(-1) ?? open(tools);
    sessions.set(key, [...(sessions.get(key) ?? []), session]);
    const [first, ...images] = Array.isArray(asked.at(-1)) ? asked.at(-1) : [{ text: asked.at(-1) }];
    const question = { text: first.text, images: images.map((part) => ({ type: 'url', value: part.image_url.url })) };
    return session.ask(question, reader);
  }

  const server = createServer({ noDelay: true }, async (request, response) => {
    const reply = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (token && request.headers.authorization !== `Bearer ${token}`) {
      return reply(401, { error: { message: 'Incorrect API key provided' } });
    }
    if (request.url === '/v1/models') return reply(200, { object: 'list', data: [{ id: MODEL, object: 'model' }] });
    const body = await json(request);
    requests.push({ url: request.url, headers: request.headers, body });
    if (body.stream)
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(chunk({ role: 'assistant' }));
    try {
      const onText = body.stream ? (content) => response.write(chunk({ content })) : undefined;
      const { text, commands } = await answer(body, { signal: callerGone(response), onText });
      const calls = commands.map(({ name, params }, index) => ({
        id: `call_${index}`,
        type: 'function',
        function: { name, arguments: JSON.stringify(params) },
      }));
      if (body.stream) response.end(streamEnd(calls));
      else if (calls.length > 0) reply(200, completion({ content: text || null, tool_calls: calls }, 'tool_calls'));
      else reply(200, completion({ content: text }));
    } catch ({ message }) {
      if (body.stream) response.end(`data: ${JSON.stringify({ error: { message } })}\n\n`);
      else reply(400, { error: { message } });
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    async close() {
      for (const session of opened) session.close();
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
