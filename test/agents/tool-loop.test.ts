import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SpokenText } from '../../src/agents/spoken-text.ts';
import { byFunctionName, CallJoiner } from '../../src/agents/tool-calls.ts';
import { isTransient, MAX_ROUNDS, ToolLoop } from '../../src/agents/tool-loop.ts';
import { VoxpinError } from '../../src/core/errors.ts';
import { TOOLS } from '../support/agent-rig.ts';

const instant = { now: () => 0, after: (_, callback) => clearImmediate.bind(null, setImmediate(callback)) };
const call = (name, json = '{}', id = 'call_0') => ({ id, type: 'function', function: { name, arguments: json } });
const ON = call('set_light', '{"value":true}');
const DOWN = { error: new VoxpinError('server_error', 'down') };

/** Plays the model's responses in order, and the last for ever. */
async function play(responses, tools = TOOLS) {
  const seen = { said: '', commands: [], requests: 0 };
  const turn = {
    signal: new AbortController().signal,
    say: (text) => (seen.said += text),
    run: async (command) => ({ ok: true, state: { count: seen.commands.push(command) } }),
  };
  const model = {
    async complete(_, onText) {
      const { text = '', calls = [], finishReason, error } = responses[seen.requests++] ?? responses.at(-1);
      onText(text);
      if (error) throw error;
      return { calls, finishReason };
    },
    mayRetry: async (error) => isTransient(error),
  };
  const loop = new ToolLoop(turn, byFunctionName(tools), model, instant);
  const error = await loop.run().catch((failure) => failure);
  const results = loop.rounds.flatMap((round) => round.results.map(({ content }) => JSON.parse(content)));
  return { ...seen, results, error };
}

test('the calls of a round run in order, and the sentences of two rounds stay apart', async () => {
  const { commands, said } = await play([
    { text: 'One moment.', calls: [ON, call('get_state', '')] },
    { text: 'Done.' },
  ]);
  expect(commands).toMatchObject([
    { name: 'set_light', params: { value: true } },
    { name: 'get_state', params: {} },
  ]);
  expect(said).toBe('One moment. Done.');
});

test('a model that reuses call_0 has each call run, under an id of its own', async () => {
  const { commands } = await play([{ calls: [ON, ON] }, { calls: [ON] }, { text: 'Done.' }]);
  expect(new Set(commands.map((command) => command.commandRequestId)).size).toBe(3);
});

test.each(['{"value":', '[true]', '"on"', `${'{"a":'.repeat(99)}1${'}'.repeat(99)}`])(
  'bad arguments %# are the result, and nothing runs',
  async (json) => {
    const { commands, results, error } = await play([{ calls: [call('set_light', json)] }, { text: 'Sorry.' }]);
    expect({ commands, results, error }).toMatchObject({
      commands: [],
      results: [{ code: 'bad_arguments' }],
      error: undefined,
    });
  },
);

test('a tool that the device did not offer never reaches it', async () => {
  const { commands, results } = await play([{ calls: [call('open_safe')] }, { text: 'Sorry.' }]);
  expect({ commands, results }).toMatchObject({ commands: [], results: [{ code: 'unknown_tool' }] });
});

test('a model that never stops calling is stopped', async () => {
  const { requests, commands, error } = await play([{ calls: [ON] }]);
  expect([requests, commands.length, error.code]).toEqual([MAX_ROUNDS, MAX_ROUNDS - 1, 'too_many_rounds']);
});

test('a retry that is answered with the same call again does not run it twice', async () => {
  const { commands, results, said } = await play([{ calls: [ON] }, DOWN, { calls: [ON] }, { text: 'Done.' }]);
  expect(commands).toHaveLength(1);
  expect(results[1]).toEqual(results[0]);
  expect(said).toBe('Done.');
});

test('a request is retried once, and not at all once it has been heard', async () => {
  expect(await play([DOWN])).toMatchObject({ requests: 2, error: DOWN.error });
  expect(await play([{ ...DOWN, text: 'Well' }])).toMatchObject({ requests: 1, said: 'Well' });
});

test.each(
  [
    ['length', '', 'out_of_tokens'],
    ['max_tokens', '', 'out_of_tokens'],
    ['content_filter', 'So', 'filtered'],
    ['length', 'As far as it went', undefined],
    ['end_turn', 'Hello', undefined],
    ['stop', 'x'.repeat(70_000), 'endless'],
  ].map(([finishReason, text, code]) => ({ finishReason, text, code })),
)('finishing by $finishReason gives $code', async ({ code, ...response }) => {
  expect((await play([response])).error?.code).toBe(code);
});

test('a tool whose name a model server would refuse is called by another', async () => {
  const tools = ['self.light', 'self_light', '灯', '扇'].map((name) => ({ name, inputSchema: { type: 'object' } }));
  const names = [...byFunctionName(tools).keys()];
  expect(names[1]).toBe('self_light');
  expect(names.filter((name) => /^[\w-]{1,64}$/.test(name))).toHaveLength(4);
  const { commands } = await play([{ calls: names.map((name) => call(name)) }, {}], tools);
  expect(commands.map(({ name }) => name)).toEqual(tools.map(({ name }) => name));
});

test('fragments are joined by index however they interleave', () => {
  const pieces = fc.array(fc.record({ index: fc.nat(3), text: fc.string() }));
  const joins = fc.property(pieces, (list) => {
    const joiner = new CallJoiner().add(
      [3, 1, 0, 2].map((index) => ({ index, ...call(`f${index}`, '', `c${index}`) })),
    );
    for (const { index, text } of list) joiner.add([{ index, function: { arguments: text } }]);
    const whole = (index) => list.flatMap((piece) => (piece.index === index ? piece.text : [])).join('');
    expect(joiner.calls()).toEqual([0, 1, 2, 3].map((index) => call(`f${index}`, whole(index), `c${index}`)));
  });
  fc.assert(joins, { seed: 1 });
});

test.each([0, undefined])('whole calls that all have the index %s stay apart', (index) => {
  const calls = [call('a', '{}', 'x'), call('b', '{}', 'y')];
  expect(new CallJoiner().add(calls.map((whole) => ({ ...whole, index }))).calls()).toEqual(calls);
});

test('a round of too many calls is refused', () => {
  expect(() => new CallJoiner().add(Array(33).fill(ON))).toThrow('over 32 tool calls');
});

test.each([
  ['\n<think>It is <b>dark</b>.</think>\n\nLight on.', 'Light on.'],
  ['<think>Never closed', ''],
  ['<thin ice> and <think>', '<thin ice> and <think>'],
  ['<', '<'],
  [' and so', ' and so'],
])('%j is spoken as %j wherever it is split', (content, spoken) => {
  for (const pieces of [[content], [...content]]) {
    const text = new SpokenText();
    expect(pieces.map((piece) => text.push(piece)).join('') + text.end()).toBe(spoken);
  }
});

test('any number of thoughts in one piece are passed over', () => {
  expect(new SpokenText().push(`${'<think></think>'.repeat(50_000)}Hello`)).toBe('Hello');
});
