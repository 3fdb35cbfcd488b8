import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { stubServer } from './agent-rig.ts';
import { chunk, completion, streamEnd } from './openai-server.ts';

/*
 * Agents written from the vendors' documents alone, with none of Voxpin's code. Each repeats what its session has been
 * told, and issues a command for a prompt about the light. `tamper` may change any response on its way out.
 */

const JSON_TYPE = 'application/json';
const STREAM_TYPE = 'text/event-stream';

const json = (value, status = 200) => ({ status, type: JSON_TYPE, body: JSON.stringify(value) });
const stream = (blocks) => ({ status: 200, type: STREAM_TYPE, body: blocks.join('') });

function memory(leaks) {
  const told = new Map();
  return (session, text) => {
    const key = leaks ? '' : session;
    told.set(key, [...(told.get(key) ?? []), text]);
    return `你好 ${told.get(key).join(' ')}`;
  };
}

/** `tamper` gives a new body, the parts of the response to replace, or nothing. `open` leaves the response unfinished. */
async function serve(answer, { token = undefined, tamper = undefined }) {
  const stub = await stubServer((request, response) => {
    const offered = request.headers['x-api-key'] ?? request.headers.authorization?.slice('Bearer '.length);
    const exempt = /agent\.json|login/.test(request.url);
    const made = token && offered !== token && !exempt ? json({}, 401) : answer(request, stub.url);
    const change = tamper?.(made.body, request, made);
    const { status, type, body, open } = { ...made, ...(typeof change === 'string' ? { body: change } : change) };
    response.writeHead(status, { 'content-type': type }).write(body);
    if (!open) response.end();
  });
  return stub;
}

export function plainJoyinside(options = {}) {
  const recall = memory(options.leaks);
  return serve(({ body: { parameters } }) => {
    const events = [
      ['Message', { content: recall(parameters.session_id, parameters.input), node_seq_id: '0', node_is_finish: true }],
      ...(parameters.input.includes('light') ? [['Instruction', { action: 'lamp' }]] : []),
      ['Done', {}],
    ];
    return stream(events.map(([event, data], id) => `id: ${id}\nevent: ${event}\ndata: ${JSON.stringify(data)}\n\n`));
  }, options);
}

export async function plainBailian(options = {}) {
  const recall = memory(options.leaks);
  let contexts = 0;
  const stub = await serve(({ url, body }, base) => {
    if (url === '/.well-known/agent.json') {
      const uri = 'https://help.aliyun.com/zh/model-studio/multimodal-integration-a2a-protocol';
      const capabilities = { streaming: true, extensions: [{ uri }] };
      return json({ name: 'plain', url: `${base}/a2a`, capabilities, skills: [{ id: 'lamp' }] });
    }
    const { contextId = `context-${++contexts}`, parts } = body.params.message;
    const commands = [{ name: 'set_light', params: [{ name: 'value', value: 'on' }], commandRequestId: 'c1' }];
    const artifacts = [
      { artifactId: 'a', parts: [{ kind: 'text', text: recall(contextId, parts[0].text) }] },
      {
        artifactId: 'a',
        parts: [{ kind: 'text', text: '.' }],
        metadata: /light/.test(parts[0].text) ? { commands } : {},
      },
    ];
    const wrap = (result) => ({ id: body.id, jsonrpc: '2.0', result });
    const status = { state: 'completed' };
    if (body.method === 'message/send') return json(wrap({ kind: 'task', id: 't', contextId, status, artifacts }));
    const results = [
      { kind: 'task', id: 't', contextId, status: { state: 'submitted' } },
      ...artifacts.map((artifact) => ({ kind: 'artifact-update', taskId: 't', contextId, append: true, artifact })),
      { kind: 'status-update', taskId: 't', contextId, status, final: true },
    ];
    return stream(results.map((result) => `data: ${JSON.stringify(wrap(result))}\n\n`));
  }, options);
  return { ...stub, url: `${stub.url}/.well-known/agent.json` };
}

export const LIGHT_CALL = {
  id: 'call_0',
  type: 'function',
  function: { name: 'set_light', arguments: '{"value":true}' },
};

export async function plainOpenai(options = {}) {
  const recall = memory(options.leaks);
  const stub = await serve(({ url, body }) => {
    if (url === '/v1/models') return json({ data: [{ id: 'plain' }] });
    const last = body.messages.at(-1);
    const calls = last.role === 'user' && last.content.includes('light') ? [LIGHT_CALL] : [];
    const content = recall(last.content, last.content);
    if (body.stream) return stream([chunk({ role: 'assistant', content }), streamEnd(calls)]);
    return json(completion({ content, tool_calls: calls }, calls.length > 0 ? 'tool_calls' : 'stop'));
  }, options);
  return { ...stub, url: `${stub.url}/v1` };
}

export function dolphinxAgent(number) {
  const agentName = `Agent ${number}`;
  return { agentId: `agent_${number}`, agentName, description: '', status: 1, statusName: 'ACTIVE', version: 3 };
}

/** `reply` gives the fields of the LLMResponse to a request. */
export function plainDolphinx({ agents = [dolphinxAgent(1)], reply = undefined, ...options } = {}) {
  const recall = memory(options.leaks);
  const sessions = new Map();
  const ordinary = ({ sessionId, message }) => ({
    content: message ? recall(sessionId, message) : 'Done.',
    toolCalls: message?.includes('light') ? [LIGHT_CALL] : [],
  });
  return serve(({ url, headers, body }) => {
    const { pathname, searchParams } = new URL(url, 'http://stub');
    const envelope = (type, rest) => ({ type, msgId: 'm', correlationId: headers['x-request-id'], ...rest });
    const respond = (data) => json(envelope('RESPONSE', { data }));
    const page = (all) => {
      const items = all.slice(Number(searchParams.get('offset'))).slice(0, Number(searchParams.get('limit') ?? 100));
      return respond({ items, size: items.length });
    };
    const [, , , first, second, third] = pathname.split('/');
    if (pathname === '/api/login') return json({ code: '0', message: '', result: [options.token ?? 'any'] });
    if (second === 'accessible') return page(agents);
    if (first === 'agent') return page([{ llmConfigId: 'llm_1', name: 'fast', model: 'qwen', contextWindow: null }]);
    if (first === 'skill') {
      return page(['home', 'hidden'].map((name) => ({ skillId: name, name, userInvocable: name === 'home' })));
    }
    if (first === 'mcp') return respond({ ok: true, isError: false, truncated: false, content: [{ text: 'sunny' }] });
    if (second === 'create') {
      const sessionId = `sess_${sessions.size + 1}`;
      sessions.set(sessionId, []);
      return respond({ sessionId, agentId: body.agentId, title: body.title, createTime: '2026-05-21T10:00:00.000' });
    }
    if (third === 'messages') return page(sessions.get(second));
    if (first === 'session') return respond({ generated: true, reason: '', trigger: 'manual', summaryUpToSeqNum: 2 });

    const messages = sessions.get(body.sessionId);
    if (!messages) return json(envelope('ERROR', { error: { code: 'BUS_SESSION_NOT_FOUND', message: 'gone' } }), 404);
    const data = { reasoning: 'Thinking.', finishReason: 'end_turn', toolCalls: [], ...(reply ?? ordinary)(body) };
    const record = (role, content) =>
      messages.push({ messageId: 'm', sequenceNum: messages.length + 1, role, contentType: 'text', content });
    if (!data.unrecorded) record(body.message ? 'user' : 'tool', body.message ?? '');
    if (data.error) return json(envelope('ERROR', { error: data.error }), data.status);
    record('assistant', data.content);
    if (body.stream === false) return respond(data);
    const events = [
      ['event', 'EVENT', { phase: 'start' }],
      ['stream_start', 'STREAM_START', {}],
      ['reasoning_delta', 'STREAM_REASONING', { reasoning: 'Thinking.', content: 'Thinking.' }],
      ...(data.chunks ?? [{ content: data.content }]).map((piece) => ['chunk', 'STREAM_CHUNK', piece]),
      ['stream_end', 'STREAM_END', data],
    ];
    return stream(
      events.map(([name, type, data]) => `event: ${name}\ndata: ${JSON.stringify(envelope(type, { data }))}\n\n`),
    );
  }, options);
}

/** `tamper` gives the frame or frames to send in place of a line, or nothing. */
export async function plainWs({ token = undefined, leaks = false, tamper = undefined } = {}) {
  const recall = memory(leaks);
  const verifyClient = ({ req }) => !token || req.headers.authorization === `Bearer ${token}`;
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, verifyClient });
  server.on('connection', (socket) => {
    socket.on('message', (frame) => {
      const received = JSON.parse(frame.toString());
      const { clientId, agentId, taskId, text } = received.params ?? {};
      const send = (message) => {
        const line = `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
        for (const piece of [tamper?.(line, received, socket) ?? line].flat()) socket.send(piece, { binary: false });
      };
      const notify = (method, params = {}) => send({ method, params: { clientId, agentId, taskId, ...params } });
      if (received.method === 'initializeSession') {
        send({ id: received.id, result: { clientId, agentId, status: 'sessionInitialized' } });
      } else if (received.method === 'textTalk') {
        notify('textTalkDelta', { textDelta: recall(clientId, text), tts: false });
        notify('voiceTalk', { audioEncoding: 'pcm', sampleRate: 16000, audioBase64: 'AAAA'.repeat(32), duration: 3 });
        notify('textTalkFinished');
      }
    });
  });
  await once(server, 'listening');
  onTestFinished(() => {
    for (const socket of server.clients) socket.terminate();
    server.close();
  });
  return { url: `ws://127.0.0.1:${server.address().port}` };
}
