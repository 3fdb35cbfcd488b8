import { writeFile } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../../src/core/clock.ts';
import { VirtualClock } from '../../../src/core/virtual-clock.ts';
import { withoutDc } from '../../../src/hardware/microphone.ts';
import { listSoundDevices, parseAlsaList } from '../../../src/hardware/sound/devices.ts';
import { ProgramMicrophone } from '../../../src/hardware/sound/microphone.ts';
import { soxRecorder } from '../../../src/hardware/sound/portable.ts';
import { aplay, arecord, commandProgram } from '../../../src/hardware/sound/program.ts';
import { ProgramSpeaker } from '../../../src/hardware/sound/speaker.ts';
import { PanelMicrophone } from '../../../src/panel/sound.ts';
import { needPrograms } from '../../support/needs.ts';
import { ramp, scratchPath, sourceOf, tape, uninterrupted, useSoundCard, watched } from '../../support/sound.ts';

const shell = (script, ...args) => watched(commandProgram(['sh', '-c', script, 'sh', ...args]));

function microphoneOn(context, program, clock = systemClock) {
  const microphone = new ProgramMicrophone(program, clock);
  context.onTestFinished(() => microphone.stop());
  return microphone;
}

function speakerOn(context, program, clock = systemClock) {
  const speaker = new ProgramSpeaker(program, 16_000, clock);
  context.onTestFinished(() => speaker.stop());
  return speaker;
}

/** Moves virtual time on in small steps, with real time between them for the programs, until `done`. */
function advanceUntil(clock, done, stepMs = 500) {
  return expect.poll(async () => done() || clock.advance(stepMs)).toBe(true);
}

beforeEach((context) => needPrograms(context, 'sh'));

describe('a recorder', () => {
  test('that dies is reported and started again', async (context) => {
    await useSoundCard(context);
    const [program, listener] = [watched(arecord('default')), tape()];
    await microphoneOn(context, program).start(listener);
    program.children[0].kill('SIGKILL');
    await expect.poll(() => program.children.length).toBe(2);
    listener.chunks.length = 0;
    await expect.poll(() => listener.chunks.length).toBeGreaterThan(0);
    expect(listener.errors.map(({ message }) => message)).toEqual([
      expect.stringMatching(/arecord was ended by SIGKILL/),
    ]);
  });

  test('that stalls is killed and started again', async (context) => {
    const [program, listener, clock] = [shell('printf abcd; exec sleep 60'), tape(), new VirtualClock()];
    await microphoneOn(context, program, clock).start(listener);
    await advanceUntil(clock, () => listener.chunks.length > 1);
    expect(listener.errors[0].code).toBe('sound_stalled');
    expect(program.mostAtOnce).toBe(1);
  });

  test('counts as stalled from a second without audio until more comes, through each wrapper', async (context) => {
    const [program, listener, clock] = [shell('printf abcd; exec sleep 60'), tape(), new VirtualClock()];
    const microphone = withoutDc(new PanelMicrophone(clock, microphoneOn(context, program, clock)));
    await microphone.start(listener);
    await clock.advance(900);
    expect(microphone.stalled()).toBe(false);
    await clock.advance(200);
    expect([microphone.stalled(), listener.errors]).toEqual([true, []]);
    await advanceUntil(clock, () => !microphone.stalled(), 100);
    expect(listener.chunks).toHaveLength(2);
  });

  test('that never delivers fails the start', async (context) => {
    const [program, clock] = [shell('exec sleep 60'), new VirtualClock()];
    const starting = expect(microphoneOn(context, program, clock).start(tape())).rejects.toThrow(/no audio for 5 s/);
    await advanceUntil(clock, () => program.children.length === 1 && program.running().length === 0);
    await starting;
  });

  test('that writes far more than 16 kHz mono is refused', async (context) => {
    const [listener, clock] = [tape(), new VirtualClock()];
    const program = watched(commandProgram(['cat', '/dev/zero']));
    let delivered = 0;
    await microphoneOn(context, program, clock).start({
      ...listener,
      audio: (samples) => (delivered += samples.length),
    });
    for (let second = 0; second < 3; second++, delivered = 0) {
      await expect.poll(() => delivered).toBeGreaterThan(48_000);
      await clock.advance(1000);
    }
    await expect.poll(() => listener.errors[0]?.message).toMatch(/too fast for 16 kHz mono/);
  });

  test('whose card stays unplugged is reported once, and heard again when it is back', async (context) => {
    const [flag, listener, clock] = [await scratchPath(context, 'state'), tape(), new VirtualClock()];
    const program = shell('if [ -s "$1" ]; then echo gone >&2; exit 1; fi; printf ab; exec sleep 60', flag);
    await microphoneOn(context, program, clock).start(listener);
    await writeFile(flag, 'unplugged');
    program.children[0].kill();
    await advanceUntil(clock, () => program.children.length >= 5);
    expect(listener.errors.filter(({ message }) => message.includes('gone'))).toHaveLength(1);
    await writeFile(flag, '');
    await advanceUntil(clock, () => listener.chunks.length > 1);
  });

  test('that cuts a sample in two loses nothing', async (context) => {
    const [program, listener] = [shell("printf '\\001\\000\\002'; read -r _; printf '\\001'; exec sleep 60"), tape()];
    await microphoneOn(context, program).start(listener);
    program.children[0].stdin.write('\n');
    await expect.poll(() => listener.all()).toEqual(Int16Array.of(1, 258));
  });

  test('is never doubled or left behind by 100 rapid starts and stops', async (context) => {
    await useSoundCard(context);
    const [program, listener] = [watched(arecord('default')), tape()];
    const microphone = microphoneOn(context, program);
    for (let turn = 0; turn < 100; turn++) {
      const starting = microphone.start(listener);
      await (turn % 10 === 0 ? starting : setImmediate());
      void microphone.stop();
    }
    await microphone.stop();
    expect([program.mostAtOnce, program.running(), listener.errors]).toEqual([1, [], []]);
  });
});

describe('a player', () => {
  test('survives 500 random starts and stops, one process at a time', async (context) => {
    const card = await useSoundCard(context);
    const program = watched(aplay('default', 16_000));
    const speaker = speakerOn(context, program);
    await speaker.start();
    for (const turns of fc.sample(fc.nat(40), { seed: 1, numRuns: 500 })) {
      const interruption = new AbortController();
      const playing = speaker.play(sourceOf(ramp(200), ramp(200), ramp(200)), interruption.signal);
      for (let turn = 0; turn < turns; turn++) await setImmediate();
      interruption.abort();
      await playing;
    }
    const ear = tape();
    (await card.listen('speaker')).on(ear.audio);
    await speaker.play(sourceOf(ramp(100)), uninterrupted());
    await expect.poll(() => ear.sound().slice(-1600)).toEqual(ramp(100));
    expect([program.mostAtOnce, program.running()]).toEqual([1, []]);
  });

  test('that is killed fails that sound alone', async (context) => {
    await useSoundCard(context);
    const program = watched(aplay('default', 16_000));
    const speaker = speakerOn(context, program);
    await speaker.start();
    async function* killedMidway() {
      yield ramp(200);
      program.children.at(-1).kill('SIGKILL');
      for (;;) yield ramp(200);
    }
    await expect(speaker.play(killedMidway(), uninterrupted())).rejects.toThrow(/aplay was ended by SIGKILL/);
    expect(await speaker.play(sourceOf(ramp(40)), uninterrupted())).toEqual({ playedMs: 40, interrupted: false });
  });

  test.for([
    ['never exits', 1, /did not exit/],
    ['stops reading', Number.POSITIVE_INFINITY, /took no more sound/],
  ])('that %s is killed as stalled', async ([, chunks, cause], context) => {
    const [flag, clock] = [await scratchPath(context, 'probed'), new VirtualClock()];
    const program = shell('[ -e "$1" ] && exec sleep 60; cat > "$1"', flag);
    const speaker = speakerOn(context, program, clock);
    await speaker.start();
    async function* source() {
      for (let count = 0; count < chunks; count++) yield ramp(200);
    }
    const playing = expect(speaker.play(source(), uninterrupted())).rejects.toThrow(cause);
    await advanceUntil(clock, () => program.children.length === 2 && program.running().length === 0, 2000);
    await playing;
  });
});

describe('a failed start names the program, the device, what it printed and a remedy', () => {
  test('no sound card', async (context) => {
    await useSoundCard(context);
    await expect(microphoneOn(context, arecord('absent')).start(tape())).rejects.toThrow(
      /^microphone "absent": arecord exited with code 1, and printed ".*Unknown PCM absent.*voxpin doctor.*--mic none/,
    );
    await expect(speakerOn(context, aplay('absent', 16_000)).start()).rejects.toThrow(
      /^speaker "absent": aplay.*--speaker none/,
    );
  });

  test('no sound server, as at boot or over SSH', async (context) => {
    await useSoundCard(context);
    vi.stubEnv('PULSE_SERVER', `unix:${await scratchPath(context, 'no-socket')}`);
    await expect(speakerOn(context, aplay('default', 16_000)).start()).rejects.toThrow(/No sound server answers/);
  });

  test.for([
    ['arecord', arecord('default'), /arecord is not installed.*alsa-utils/],
    ['sox', soxRecorder('coreaudio', 'default'), /sox is not installed.*brew install sox/],
    ['a named command', commandProgram(['my-recorder']), /my-recorder is not installed.*full path/],
  ])('a missing program: %s', async ([, program, message], context) => {
    vi.stubEnv('PATH', await scratchPath(context, 'empty'));
    context.onTestFinished(() => vi.unstubAllEnvs());
    await expect(microphoneOn(context, program).start(tape())).rejects.toThrow(message);
  });

  // A virtual card is never busy or forbidden, so a script prints what arecord prints then.
  test.for([
    ['Device or resource busy', 'sound_device_busy', /fuser/],
    ['Permission denied', 'sound_permission', /usermod -aG audio/],
  ])('%s', async ([cause, code, remedy], context) => {
    const program = shell('echo "arecord: main:831: audio open error: $1" >&2; exit 1', cause);
    await expect(microphoneOn(context, program).start(tape())).rejects.toMatchObject({
      code,
      message: expect.stringMatching(remedy),
    });
  });
});

test('devices are listed by the names that open them', async (context) => {
  await useSoundCard(context);
  const { microphones, speakers } = await listSoundDevices();
  for (const devices of [microphones, speakers]) expect(devices.map(({ name }) => name)).toEqual(['default', 'card']);
});

test('a card is listed without its other guises', () => {
  const entry = (name) => `${name}\n    USB Audio, USB Audio\n    Some detail\n`;
  const text = ['null', 'hw:CARD=USB,DEV=0', 'plughw:CARD=USB,DEV=0', 'surround51:CARD=USB,DEV=0'].map(entry).join('');
  expect(parseAlsaList(text)).toEqual([{ name: 'plughw:CARD=USB,DEV=0', description: 'USB Audio, USB Audio' }]);
});
