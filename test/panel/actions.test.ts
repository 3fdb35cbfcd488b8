import { setTimeout } from 'node:timers/promises';
import type { Route } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { openPanel, speech } from '../support/panel-page.ts';

/** In the page: counts the sound that it is told to play. */
function countSound() {
  const { start } = AudioBufferSourceNode.prototype;
  window.sounds = 0;
  AudioBufferSourceNode.prototype.start = function (at) {
    window.sounds++;
    start.call(this, at);
  };
}

test('the rest of a WAV file that was cut off is not heard, whatever cut it off', async (context) => {
  const { device, page, say } = await openPanel(context, { args: ['--echo'] });
  const file = await speech('please do not', 'turn on the light');
  const mute = page.getByRole('switch', { name: 'Mute microphone' });
  const cuts = [
    () => page.keyboard.press('Escape'),
    () => mute.click().then(() => mute.click()),
    () => say('never mind'),
  ];
  for (const cut of cuts) {
    const spoken = page.waitForResponse(/speech/);
    await page.setInputFiles('input[type=file]', file);
    await page.getByRole('status').getByText('Listening').waitFor();
    await cut();
    // The answer comes once no more of the file will be said.
    await spoken;
    await page.getByRole('status').getByText('Idle').waitFor();
  }
  expect(device.events.of('state', { state: 'listening' })).toHaveLength(cuts.length);
  expect(device.events.of('utterance')).toEqual([]);
});

test('the rest of a held utterance that was interrupted is not heard', async (context) => {
  const { device, page } = await openPanel(context, { says: 'turn on the light', args: ['--echo'] });
  let frames = 0;
  page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => typeof payload === 'string' || frames++));
  await page.reload();
  await page.getByRole('button', { name: 'Hold to talk' }).focus();
  await page.keyboard.down('Space');
  await device.events.next('state', { state: 'listening' });
  await page.keyboard.press('Escape');
  await expect.poll(() => frames).toBeGreaterThan(130);
  expect(device.events.of('state', { state: 'listening' })).toHaveLength(1);
});

test.skipIf(process.platform === 'win32')(
  'a frozen device shows as away, and what was clicked meanwhile never runs',
  async (context) => {
    const { device, page, isOn } = await openPanel(context, { args: ['--echo'] });
    await isOn('light', false);
    device.child.kill('SIGSTOP');
    onTestFinished(() => device.child.kill('SIGCONT'));
    await page.evaluate(() => document.querySelector('[aria-label=light]').click());
    const clicked = setTimeout(2500);
    await page.getByRole('status').getByText('No answer').waitFor();
    await clicked;
    device.child.kill('SIGCONT');
    await page.getByRole('alert').getByText('will not be carried out').waitFor();
    await page.getByRole('switch', { name: 'fan' }).click();
    await isOn('fan');
    expect(device.events.of('command').map(({ name }) => name)).toEqual(['set_fan']);
  },
);

test('a slider keeps a drag, takes a sweep of keys, and sets a servo that has no value', async (context) => {
  const { device, page, say, shows, isOn } = await openPanel(context, { args: ['--echo'] });
  const [blind, volume] = ['blind', 'volume'].map((name) => page.getByRole('slider', { name }));
  const reading = page.locator('.tile', { has: blind }).locator('.reading');
  await blind.press('Home');
  await expect.poll(() => reading.innerText()).toBe('0°');
  await page.getByRole('switch', { name: 'Link' }).click();
  await expect.poll(() => reading.innerText()).toBe('Released');
  await page.getByRole('switch', { name: 'Link' }).click();
  await blind.click({ position: { x: 2, y: 10 } });
  await expect.poll(() => reading.innerText()).toBe('0°');

  const { x, y, width } = await blind.boundingBox();
  await page.mouse.move(x + 8, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width + 20, y + 10);
  await page.evaluate(() => document.querySelector('[aria-label=light]').click());
  await isOn('light');
  await page.mouse.up();
  await expect.poll(() => reading.innerText()).toBe('180°');

  await page.getByRole('status').getByText('Idle').waitFor();
  await say('remember me');
  await shows('remember me');
  await volume.focus();
  for (let step = 0; step < 110; step++) await page.keyboard.press('ArrowLeft');
  await device.events.next('actuator', { name: 'volume', value: 0 });
  expect(device.events.of('actuator', { name: 'volume' })).toHaveLength(100);
  await page.reload();
  await shows('remember me');
  expect(await page.getByText('set_volume').allInnerTexts()).toEqual(['set_volume value=0: ok']);
});

test("muting from the profile's button closes the browser's microphone", async (context) => {
  const { page, isOn } = await openPanel(context, { says: 'hello', args: ['--echo'] });
  await page.evaluate(() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => {
      window.stream = await open(wanted);
      return window.stream;
    };
  });
  await page.getByRole('switch', { name: 'Hands-free' }).click();
  await isOn('Hands-free');
  await page.getByRole('button', { name: 'hush' }).click();
  await isOn('Mute microphone');
  await isOn('Hands-free', false);
  await expect.poll(() => page.evaluate(() => window.stream.active)).toBe(false);
});

test('a wrong token is said to be, and the right one given twice opens one connection', async (context) => {
  const { page, isOn } = await openPanel(context, { args: ['--echo'], env: { VOXPIN_PANEL_TOKEN: 'open sesame' } });
  const sockets = [];
  page.on('websocket', (socket) => sockets.push(socket));
  const field = page.getByLabel('This panel needs its token');
  await field.fill('open barley');
  await field.press('Enter');
  await page.getByRole('alert').getByText('not the panel’s token').waitFor();
  await field.fill('open sesame');
  await field.evaluate(({ form }) => [form.requestSubmit(), form.requestSubmit()]);
  await page.getByRole('switch', { name: 'light' }).click();
  await isOn('light');
  expect([sockets.filter((socket) => !socket.isClosed()).length, await page.getByText('set_light').count()]).toEqual([
    1, 1,
  ]);
});

test('a tab that was touched before it had connected plays sound', async (context) => {
  const { device, page } = await openPanel(context);
  await page.getByRole('status').getByText('Idle').waitFor();
  let route: Route | undefined;
  await page.route(/access/, (held) => {
    route = held;
  });
  await page.reload();
  await page.evaluate(countSound);
  await page.getByRole('heading', { name: 'Voxpin' }).click();
  await expect.poll(() => route).toBeDefined();
  await route.continue();
  await page.getByRole('status').getByText('Idle').waitFor();
  device.child.stdin.write('turn on the light\n');
  await expect.poll(() => page.evaluate('sounds')).toBeGreaterThan(0);
});

test('the sound goes to the tab that was touched last, and never to one that was not', async (context) => {
  const { device, page, tabs, url } = await openPanel(context);
  await page.evaluate(countSound);
  await page.getByRole('heading', { name: 'Voxpin' }).click();
  const other = await tabs.newPage();
  await other.goto(url);
  await other.getByRole('status').waitFor();
  device.child.stdin.write('turn on the light\n');
  await expect.poll(() => page.evaluate('sounds')).toBeGreaterThan(0);
  await device.events.next('turn');

  await other.evaluate(countSound);
  await other.getByRole('button', { name: 'turn on the fan' }).click();
  await expect.poll(() => other.evaluate('sounds')).toBeGreaterThan(0);
});
