import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { checkAgent } from '../../../src/agents/check/check.ts';
import { systemClock } from '../../../src/core/clock.ts';
import { VirtualClock } from '../../../src/core/virtual-clock.ts';
import { TOOLS } from '../../support/agent-rig.ts';
import { plainBailian, plainDolphinx, plainJoyinside, plainOpenai, plainWs } from '../../support/plain-agents.ts';
import { startSdkAgent } from '../../support/sdk-agent.ts';

const TOKEN = 'correct-horse';

/** The pause for stray messages is a tenth as long. */
const clock = { now: systemClock.now, after: (ms, callback) => systemClock.after(ms === 200 ? 20 : ms, callback) };

const OPTIONS = { clock, text: 'turn on the light', tools: TOOLS, timeoutMs: 20_000 };

async function check(protocol, start, fault = {}) {
  const { url } = await start({ token: TOKEN, ...fault });
  return checkAgent({ protocol, url, token: TOKEN }, OPTIONS);
}

const rulesThat = (status, findings) => findings.filter((finding) => finding.status === status).map(({ rule }) => rule);
const swap = (from, to) => ({ tamper: (text) => text.replace(from, to) });
const on = (pattern, change) => ({ tamper: (text) => (pattern.test(text) ? change : undefined) });
const latin1 = (text) => Buffer.from(text.replace('你好', 'café'), 'latin1');

const COMMON = {
  'sessions-apart': [{ leaks: true }, /secret number is \d{12}/],
  token: [{ token: undefined }, /./],
};
const NOT_UTF8 = { 'utf-8': [{ tamper: (text) => ({ body: latin1(text) }) }, /caf\ufffd/] };

/** For each rule, an agent that breaks it and what the evidence must show. */
const PROTOCOLS = {
  ws: {
    start: plainWs,
    unexercised: ['command'],
    faults: {
      newline: [swap(/\n$/, ''), /sessionInitialized"}}$/],
      'one-line': [{ tamper: (line) => `${JSON.stringify(JSON.parse(line), null, 1)}\n` }, /^\{\\n "jsonrpc"/],
      'json-rpc': [swap('"jsonrpc":"2.0",', ''), /^\{"id"/],
      'session-reply': [swap('sessionInitialized', 'ok'), /"status":"ok"/],
      address: [swap(/"agentId":"[^"]*","taskId"/, '"taskId"'), /textTalkDelta/],
      delta: [swap('"tts":false', '"tts":"yes"'), /"tts":"yes"/],
      finished: [{ tamper: (line) => (line.includes('Finished') ? [line, line] : line) }, /textTalkFinished/],
      voice: [swap('"duration":3', '"duration":3000'), /"duration":3000/],
      command: [swap('voiceTalk', 'command'), /"method":"command"/],
      'stays-up': [{ tamper: (_, { params }, socket) => (params.text === 'Hello' ? socket.terminate() : undefined) }],
      answers: [swap('textTalkFinished', 'taskFailed'), /taskFailed/],
      'utf-8': [{ tamper: latin1 }, /caf\ufffd/],
      ...COMMON,
      token: [{ token: undefined }],
    },
  },
  joyinside: {
    start: plainJoyinside,
    unexercised: ['error-data'],
    faults: {
      'event-stream': [on(/Done/, { type: 'text/html', body: '<h1>Hi</h1>' }), /<h1>/],
      'event-framing': [swap(/\n\n(?=id: 1)/, '\n'), /true}\\nid: 1/],
      'event-id': [swap('id: 0\n', ''), /^event: Message/],
      'event-name': [swap('event: Message', 'event: message'), /event: message/],
      'message-data': [swap('"node_seq_id":"0"', '"node_seq_id":0'), /"node_seq_id":0/],
      'instruction-data': [swap('{"action":"lamp"}', 'lamp on'), /data: lamp on/],
      'error-data': [swap(/Instruction\ndata: .*/, 'Error\ndata: {"error_code":0}'), /"error_code":0/],
      order: [swap(/^(.*?\n\n)(id: 1\nevent: Instruction.*?\n\n)/s, '$2$1'), /Instruction.*Message/],
      done: [swap(/id: \d\nevent: Done.*/s, ''), /"lamp"}\\n\\n$/],
      'done-last': [swap(/Done.*/s, '$&id: 9\nevent: Done\ndata: {}\n\n'), /Done.*id: 9/],
      answers: [swap(/Instruction.*/s, 'Error\ndata: {"error_code":4000,"error_message":"no"}\n\n'), /4000/],
      ...NOT_UTF8,
      ...COMMON,
    },
  },
  bailian: {
    start: plainBailian,
    unexercised: [],
    faults: {
      card: [swap('"name":"plain",', ''), /^\{"url"/],
      'card-extension': [swap(/"extensions":\[.*?\]/, '"extensions":[]'), /"extensions":\[\]/],
      'card-skills': [swap('{"id":"lamp"}', ''), /"skills":\[\]/],
      'json-rpc': [swap(/^\{"id":"[^"]*"/, '{"id":1'), /^\{"id":1/],
      result: [swap('"completed"', '"done"'), /"state":"done"/],
      'commands-last': [swap(/"c1"\}\]\}\}\]/, '"c1"}]}},{"artifactId":"b","parts":[]}]'), /set_light/],
      'command-fields': [swap('"value":"on"', '"value":true'), /"value":true/],
      'stream-end': [swap('"final":true', '"final":false'), /"final":false/],
      context: [{ tamper: (text, { body }) => text.replace(body?.params.message.contextId, 'other') }, /"other"/],
      'stream-url': [
        { tamper: (_, { url }) => (url.endsWith('/stream') ? { status: 404, body: 'Cannot POST' } : undefined) },
        /Cannot/,
      ],
      'event-framing': [swap(/\n\n$/, '\n'), /"final":true}}\\n$/],
      answers: [swap('"completed"', '"failed"'), /"failed"/],
      ...NOT_UTF8,
      ...COMMON,
    },
  },
  dolphinx: {
    start: plainDolphinx,
    unexercised: [],
    faults: {
      envelope: [swap('"RESPONSE"', '"OK"'), /"type":"OK"/],
      correlation: [swap(/"req_[^"]*"/, '"mine"'), /"mine"/],
      'error-envelope': [on(/BUS_SESSION/, { status: 200 }), /BUS_SESSION/],
      'event-stream': [on(/stream_end/, { type: 'application/json' }), /event: /],
      'stream-events': [swap('STREAM_CHUNK', 'CHUNK'), /"CHUNK"/],
      'stream-order': [swap(/event: stream_end.*/s, ''), /STREAM_CHUNK/],
      'event-framing': [swap(/\n\n$/, ''), /stream_end/],
      agents: [swap('"status":1', '"status":2'), /"status":2/],
      paging: [swap('"size":1', '"size":7'), /"size":7/],
      models: [swap('"contextWindow":null', '"contextWindow":"8k"'), /8k/],
      skills: [swap('"userInvocable":true', '"userInvocable":1'), /"userInvocable":1/],
      session: [swap(/"agentId":"agent_1","title"/, '"title"'), /sess_1/],
      'llm-response': [swap('"finishReason":"end_turn",', ''), /"reasoning"/],
      'tool-calls': [swap('"{\\"value\\":true}"', '{"value":true}'), /"arguments":\{/],
      'tool-results': [
        {
          reply: ({ message }) =>
            message
              ? { content: '', toolCalls: [{ id: 'c', type: 'function', function: { name: 'x', arguments: '{}' } }] }
              : { status: 409, error: { code: 'BUS_CONFLICT' } },
        },
        /BUS_CONFLICT/,
      ],
      messages: [swap('"sequenceNum":1,', '"sequenceNum":2,'), /"sequenceNum":2/],
      summary: [swap('"manual"', '"user"'), /"trigger":"user"/],
      answers: [
        swap(/stream_end\ndata: \{"type":"STREAM_END"/, 'stream_error\ndata: {"type":"STREAM_ERROR"'),
        /event: /,
      ],
      ...NOT_UTF8,
      ...COMMON,
    },
    /** A response that is refused is not a stream either. */
    also: { 'tool-results': ['event-stream'] },
  },
  openai: {
    start: plainOpenai,
    unexercised: [],
    faults: {
      models: [swap('{"id":"plain"}', ''), /"data":\[\]/],
      completion: [swap(/(completion",.*),"finish_reason":"\w+"/, '$1'), /chat.completion/],
      'event-stream': [on(/DONE/, { type: 'text/plain' }), /data: /],
      'event-framing': [swap('[DONE]\n\n', '[DONE]'), /\[DONE\]$/],
      chunks: [swap(/"tool_calls":\[\{"index":0,/g, '"tool_calls":[{'), /"tool_calls":\[\{"id"/],
      'stream-end': [swap('data: [DONE]\n\n', ''), /tool_calls/],
      'tool-calls': [swap('{\\"value\\":true}', '{value: on}'), /value: on/],
      'tool-results': [
        { tamper: (_, { body }) => (body?.messages.length > 1 ? { status: 400, body: 'no tools' } : undefined) },
        /no tools/,
      ],
      answers: [on(/choices/, { status: 500, body: 'out of memory' }), /out of memory/],
      ...NOT_UTF8,
      ...COMMON,
    },
  },
};

describe.each(Object.entries(PROTOCOLS))('%s', (protocol, { start, faults, unexercised, also = {} }) => {
  test("an agent that follows only the vendor's document passes, and each rule has a broken agent", async () => {
    const findings = await check(protocol, start);
    expect(findings.filter(({ status }) => status === 'broken')).toEqual([]);
    expect(rulesThat('not_exercised', findings)).toEqual(unexercised);
    expect(Object.keys(faults).toSorted()).toEqual(findings.map(({ rule }) => rule).toSorted());
  });

  test.each(Object.entries(faults))(
    'an agent that breaks %s is caught for that alone',
    async (rule, [fault, shown]) => {
      const findings = await check(protocol, start, fault);
      expect(rulesThat('broken', findings).toSorted()).toEqual([rule, ...(also[rule] ?? [])].toSorted());
      const { detail, evidence } = findings.find((finding) => finding.rule === rule);
      expect(detail).toBeTruthy();
      if (shown) expect(evidence).toMatch(shown);
    },
  );

  test('a wrong token stops the check, and is no verdict on the agent', async () => {
    await expect(check(protocol, start, { token: 'another' })).rejects.toMatchObject({ code: 'unauthorized' });
  });
});

test('a ws agent may split a message across frames, also inside a character or before its newline', async () => {
  const split = (at) => (line) => [Buffer.from(line).subarray(0, at(line)), Buffer.from(line).subarray(at(line))];
  for (const at of [(line) => line.indexOf('你') + 1 || 5, () => -1]) {
    expect(rulesThat('broken', await check('ws', plainWs, { tamper: split(at) }))).toEqual([]);
  }
});

test('a ws agent that never finishes is given up at the time limit', async () => {
  const limits = new VirtualClock();
  const { url } = await plainWs({
    tamper(line) {
      if (!line.includes('Finished')) return line;
      void limits.advance(20_000);
      return [];
    },
  });
  const after = (ms, callback) => (ms === 20_000 ? limits : clock).after(ms, callback);
  const findings = await checkAgent({ protocol: 'ws', url }, { ...OPTIONS, clock: { ...clock, after } });
  expect(findings.filter(({ status }) => status === 'broken')).toMatchObject([
    { rule: 'finished', detail: expect.stringContaining('20 s') },
  ]);
});

test('an agent on the A2A SDK breaks only the rules that Bailian adds to A2A', async () => {
  const url = `${(await startSdkAgent(true)).url}/.well-known/agent-card.json`;
  const findings = await checkAgent({ protocol: 'bailian', url }, OPTIONS);
  expect(rulesThat('broken', findings)).toEqual(['card-extension', 'card-skills', 'stream-url']);
  expect(rulesThat('not_exercised', findings)).toEqual(['token']);
});

test("the vendor's sample, sent with no blank lines, breaks the framing alone", async () => {
  const findings = await check('joyinside', plainJoyinside, swap(/\n\n/g, '\n'));
  expect(rulesThat('broken', findings)).toEqual(['event-framing']);
});

test("a ws agent that sends one session's task to another leaks", async () => {
  const ids = [];
  const tamper = (line, { method, params }) => {
    if (method === 'initializeSession') ids.push(params.clientId);
    return method === 'textTalk' ? line.replace(params.clientId, ids.at(-1)) : line;
  };
  expect(rulesThat('broken', await check('ws', plainWs, { tamper }))).toEqual(['sessions-apart']);
});

test('CRLF line ends, comments, PING and a stream left open after Done all pass', async () => {
  const tamper = (text) => ({
    body: `: hello\n\nevent: PING\ndata: {}\n\n${text}`.replaceAll('\n', '\r\n'),
    open: text.includes('Done'),
  });
  expect(rulesThat('broken', await check('joyinside', plainJoyinside, { tamper }))).toEqual([]);
});

test('an endless stream breaks the rule that it must end', async () => {
  const tamper = (text) => ({ body: text.slice(0, text.indexOf('id: 1')).repeat(12_000), open: true });
  const findings = await check('joyinside', plainJoyinside, { tamper });
  expect(findings.filter(({ status }) => status === 'broken')).toMatchObject([
    { rule: 'done', detail: expect.stringContaining('endless') },
  ]);
});

test('evidence holds no token and nothing that a terminal acts on', async () => {
  const findings = await check('joyinside', plainJoyinside, on(/Done/, { status: 500, body: `\x1b[2J\u202e${TOKEN}` }));
  expect(findings[0].evidence).toBe('\\u001b[2J\\u202e***');
});

test('the token is not sent to another server that a card names', async () => {
  const other = await plainBailian();
  const fault = swap(/"url":"[^"]*"/, `"url":"${other.url}"`);
  await expect(check('bailian', plainBailian, fault)).rejects.toThrow('names another server');
  expect(other.requests).toEqual([]);
});

const withoutCalls = (text) => text.replace(/"tool_calls":\[\{.*?\}\}\]/g, '"tool_calls":[]');

test.for([
  ['joyinside', 'only Done', swap(/^.*(?=id: \d\nevent: Done)/s, '')],
  [
    'joyinside',
    'blank text',
    swap(/"content":"[^"]*"(.*?\n\n)(id: 1\nevent: Instruction.*?\n\n)?/s, '"content":" "$1'),
  ],
  [
    'joyinside',
    'an error after its first answer',
    on(/secret/, { body: 'id: 0\nevent: Error\ndata: {"error_code":1,"error_message":"no"}\n\n' }),
  ],
  ['ws', 'only textTalkFinished', { tamper: (line) => (/Delta|voiceTalk/.test(line) ? [] : line) }],
  [
    'ws',
    'text under another task',
    { tamper: (line) => (/Delta|voiceTalk/.test(line) ? line.replace('"taskId":"', '$&x') : line) },
  ],
  ['bailian', 'no artifact', swap(/"artifacts":\[.*\]/, '"artifacts":[]')],
  ['bailian', 'a cancelled task', swap('"completed"', '"canceled"')],
  ['dolphinx', 'an empty reply', { reply: () => ({ content: '' }) }],
  [
    'openai',
    'an empty completion',
    { tamper: (text) => withoutCalls(text.replace(/"content":"[^"]*"/, '"content":null')) },
  ],
  [
    'openai',
    'an empty stream',
    on(/DONE/, { body: 'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n' }),
  ],
])('a %s agent that gives %s does not answer', async ([protocol, , fault]) => {
  expect(rulesThat('broken', await check(protocol, PROTOCOLS[protocol].start, fault))).toEqual(['answers']);
});

test('an agent that only gives Instructions answers, proves nothing of its sessions, and is seen to need no token', async () => {
  const fault = {
    token: undefined,
    ...on(/Done/, { body: 'id: 0\nevent: Instruction\ndata: {}\n\nid: 1\nevent: Done\ndata: {}\n\n' }),
  };
  const findings = await check('joyinside', plainJoyinside, fault);
  expect(rulesThat('broken', findings)).toEqual(['token']);
  expect(rulesThat('not_exercised', findings)).toContain('sessions-apart');
});

describe('an agent that checks no token, but cannot serve the caller who has none', () => {
  /** Passes on each connection's bytes, and leaves a request without the token to `fail`. */
  async function behindGateway(protocol, fail) {
    const url = new URL((await PROTOCOLS[protocol].start({})).url);
    const port = Number(url.port);
    const gateway = createServer((caller) => {
      const agent = connect(port, '127.0.0.1');
      for (const socket of [caller, agent]) socket.on('error', () => {}).on('close', () => agent.destroy());
      agent.pipe(caller);
      caller.on('data', (bytes) => {
        if (/^(GET|POST) /.test(`${bytes}`) && !bytes.includes(TOKEN)) fail(caller, `${bytes}`);
        else agent.write(bytes);
      });
    });
    await once(gateway.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void gateway.close());
    url.port = gateway.address().port;
    const findings = await checkAgent({ protocol, url: url.href, token: TOKEN }, OPTIONS);
    return findings.find(({ rule }) => rule === 'token');
  }
  const answer = (status) => (socket) => socket.end(`HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n`);

  test.for([
    ['ws', 503],
    ['openai', 429],
    ['joyinside', 502],
    ['dolphinx', 504],
  ])('does not pass in %s by answering %i', async ([protocol, status]) => {
    const finding = await behindGateway(protocol, answer(status));
    expect(finding).toMatchObject({ status: 'not_exercised', detail: expect.stringContaining(`${status}`) });
  });

  test('does not pass by breaking off its answer', async () => {
    const head = 'HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: 99\r\n\r\n';
    expect(await behindGateway('joyinside', (socket) => socket.end(head))).toMatchObject({ status: 'not_exercised' });
  });

  /** Completes the upgrade, and leaves the socket to `then`. */
  const upgrade = (then) => (socket, request) => {
    const headers = Object.fromEntries(
      [...request.matchAll(/^([\w-]+): (.*)/gm)].map(([, k, v]) => [k.toLowerCase(), v]),
    );
    new WebSocketServer({ noServer: true }).handleUpgrade({ method: 'GET', headers }, socket, Buffer.alloc(0), then);
  };

  test.for([
    ['stays silent', () => {}, 'not_exercised'],
    ['says to try again later', (socket) => socket.close(1013), 'not_exercised'],
    ['closes it for its policy', (socket) => socket.close(1008), 'passed'],
  ])('is judged by what it does with an open WebSocket: it %s', async ([, then, status]) => {
    expect(await behindGateway('ws', upgrade(then))).toMatchObject({ status });
  });

  test('passes if the gateway hangs up on its WebSocket', async () => {
    expect(await behindGateway('ws', (socket) => socket.destroy())).toMatchObject({ status: 'passed' });
  });
});
