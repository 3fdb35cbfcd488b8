import { rename, writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { scratch, stockBroker } from '../support/vendor-platform.ts';
import { capped, expectAliveWithin, times } from './capped.ts';

/** A device whose lamps each have a trigger on one file, and a function that takes the reading over and back. */
async function start(context, lamps) {
  const names = times(lamps, (n) => `lamp${n}`);
  const profile = {
    broker: (await stockBroker(context, 'aedes')).url,
    actuators: Object.fromEntries(names.map((name, line) => [name, { type: 'switch', line }])),
    sensors: { light: { type: 'file', path: 'light', every: 10 } },
    triggers: names.map((name) => ({ when: { sensor: 'light', below: 5 }, run: `set_${name}`, with: { value: 'on' } })),
  };
  const path = await scratch({ 'profile.json': JSON.stringify(profile), light: '9' });
  const device = capped(['run', '--profile', path('profile.json'), ...'--mic none --speaker none'.split(' ')]);
  await device.events.next('reading');
  const read = async (value) => {
    await writeFile(path('next'), String(value));
    await rename(path('next'), path('light'));
    await device.events.next('reading', { value });
  };
  let crossings = 0;
  const cross = async () => {
    crossings++;
    await read(-crossings);
    await read(10 + crossings);
  };
  return { device, cross, pauses: () => device.events.of('error', { code: 'trigger_loop' }) };
}

test('a trigger may fire 20 times in a burst', async (context) => {
  const { device, cross, pauses } = await start(context, 1);
  for (let n = 0; n < 20; n++) await cross();
  expect([device.events.of('command', { ok: true }).length, pauses()]).toEqual([20, []]);
  expectAliveWithin(device, 120);
});

test('100 triggers that keep firing are each paused once, with their outputs off', async (context) => {
  const { device, cross, pauses } = await start(context, 100);
  while (pauses().length < 100) await cross();
  const fired = device.events.of('command').length;
  for (let n = 0; n < 20; n++) await cross();
  expect([device.events.of('command').length, pauses().length]).toEqual([fired, 100]);
  expect(device.events.of('actuator').map(({ value }) => value)).toEqual(times(200, (n) => n < 100));
  expectAliveWithin(device, 150);
});
