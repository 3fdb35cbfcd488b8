import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineReader } from '../../../src/agents/ws/framing.ts';

function read(frames) {
  const reader = new LineReader();
  return frames.flatMap((frame) => [...reader.read(Buffer.from(frame))]).map((line) => line.code ?? line);
}

function cut(bytes, places) {
  const edges = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return edges.slice(1).map((edge, index) => bytes.subarray(edges[index], edge));
}

test('messages come out the same wherever the frames are cut, even inside a character', () => {
  const message = fc.record({ text: fc.string({ unit: 'grapheme' }), more: fc.jsonValue() }).map(JSON.stringify);
  const ending = fc.constantFrom('\n', '\r\n', '\n\n');
  const property = fc.property(fc.array(message), ending, fc.array(fc.nat()), (messages, end, places) => {
    const frames = cut(Buffer.from(messages.map((text) => text + end).join('')), places);
    expect(read(frames).map((line) => line.trim())).toEqual(messages);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('after any bytes and a newline, the next message is read', () => {
  const property = fc.property(fc.array(fc.uint8Array()), (noise) => {
    expect(read([...noise, '\n{"a":1}\n']).at(-1)).toBe('{"a":1}');
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a frame that is one whole object needs no newline', () => {
  expect(read(['{"a":1}', '{"b":{}', '}\n{"c":3}', '\n'])).toEqual(['{"a":1}', '{"b":{}}', '{"c":3}']);
});

test('an endless line gives one error and is skipped up to its newline', () => {
  const endless = Array.from({ length: 30_000 }, () => '}'.repeat(100));
  expect(read([...endless, '{"inside":1}', '\n{"a":1}\n'])).toEqual(['too_large', '{"a":1}']);
});
