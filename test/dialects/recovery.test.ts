import { expect, test } from 'vitest';
import { vendorStub } from './vendor-stub.ts';
import { startDevice } from './xiaozhi/lockstep.ts';
import '../../src/dialects/bailian/device/channel.ts';

const event = (output) => ({ header: { event: 'result-generated' }, payload: { output } });
const LISTENING = [event({ event: 'Started' }), event({ event: 'DialogStateChanged', state: 'Listening' })];

async function deviceOf(message, token) {
  const stub = await vendorStub('/api-ws/v1/inference', { message: (sent) => message(stub, sent) });
  return { stub, ...(await startDevice(stub.clock, stub.url, { dialect: 'bailian', token })) };
}

test('a connection that breaks before the greeting is not blamed on the login', async () => {
  const { log } = await deviceOf((stub) => stub.socket.terminate());
  expect((await log.next('error')).message).toMatch(/the connection broke before its Listening state$/);
});

test('refusals that end one lasting session after another do not add up to a long wait', async () => {
  const { stub, log } = await deviceOf((stub, { header }) => header.action === 'run-task' && stub.send(...LISTENING));
  await log.next('link', { up: true });
  for (let round = 0; round < 5; round++) {
    await stub.wait(31_000);
    stub.send({ header: { event: 'task-failed', error_code: 'InternalError' }, payload: {} });
    const { at } = await log.next('link', { up: false });
    expect((await log.next('link', { up: true })).at - at).toBeLessThan(1000);
  }
});

test('a long refusal that repeats the key is not cut in the middle of it', async () => {
  const key = 'sk-0123456789abcdef0123456789abcdef';
  const header = { event: 'task-failed', error_code: 'InvalidApiKey', error_message: `${'错'.repeat(280)}${key}` };
  const { log } = await deviceOf((stub) => stub.send({ header, payload: {} }), key);
  const { message } = await log.next('error');
  expect([message.includes('错'.repeat(280)), message.includes(key.slice(0, 4))]).toEqual([true, false]);
});
