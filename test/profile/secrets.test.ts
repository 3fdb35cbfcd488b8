import { expect, test } from 'vitest';
import { defineProfile } from '../../src/profile/profile.ts';
import { secretHider } from '../../src/profile/secrets.ts';

const hidden = (profile, value) => JSON.parse(secretHider(defineProfile(profile))(JSON.stringify(value)));

test.for(['text', 'Talk', '1234'])(
  'the password %s is hidden in prose, and leaves keys, methods, numbers and audio whole',
  (password) => {
    const message = {
      method: 'textTalk',
      params: { text: `it is ${password}`, duration: 1234, audioBase64: 'textTalk1234' },
    };
    expect(hidden({ password }, message)).toEqual({
      ...message,
      params: { ...message.params, text: 'it is [hidden]' },
    });
  },
);

test('a long secret is hidden wherever it stands', () => {
  const secret = 'correct "horse" battery';
  expect(hidden({ password: secret }, { method: secret, [secret]: [secret] })).toEqual({
    method: '[hidden]',
    '[hidden]': ['[hidden]'],
  });
});

test("a URL's password and query, headers, and text under a telling key are secrets", () => {
  const profile = {
    broker: 'wss://me:p%40ssword@example.com/?key=query-key',
    agent: { protocol: 'ws', url: 'ws://a', headers: { 'X-A': 'Bearer header-key' } },
  };
  expect(hidden(profile, { said: 'p@ssword query-key header-key', apiKey: 'other' })).toEqual({
    said: '[hidden] [hidden] [hidden]',
    apiKey: '[hidden]',
  });
});
