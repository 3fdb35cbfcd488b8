import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { SPEECH_RATE, toBytes } from '../../src/audio/pcm.ts';
import { Emitter } from '../../src/core/emitter.ts';
import { wholeSamples } from '../../src/hardware/sound/whole-samples.ts';

export const SOUND_CARD_PROGRAMS = ['pulseaudio', 'pactl', 'pacat', 'arecord', 'aplay'];

/** PulseAudio's options for our PCM, for `pacat`. */
export const PULSE_FORMAT = ['--raw', '--format=s16le', `--rate=${SPEECH_RATE}`, '--channels=1'];

/** A sound card that runs in real time and makes no noise: a private PulseAudio that ALSA takes as its default. */
export interface SoundCard {
  /** Add these to a program's environment to give it the card. Its ALSA devices are `default` and `card`. */
  readonly env: Record<string, string>;
  /** Plays 16 kHz samples into the microphone, and resolves when they have been played. */
  speak(samples: Int16Array): Promise<void>;
  /** What is in the air at one end of the card from now on, silence included. */
  listen(at: 'microphone' | 'speaker'): Promise<Emitter<Int16Array>>;
  /** From now on the microphone hears the speaker, as in a room. */
  echo(): Promise<void>;
  stop(): Promise<void>;
}

const ALSA_CONFIG = `
pcm.!default { type pulse; hint.description "Virtual card" }
pcm.card { type pulse; hint.description "Virtual card, by name" }
ctl.!default { type pulse }
pcm.plug { @args [ SLAVE ]; @args.SLAVE { type string }; type plug; slave.pcm $SLAVE }
`;

function serverScript(socket: string): string {
  const sink = `load-module module-null-sink format=s16le rate=${SPEECH_RATE} channels=1 norewinds=1 sink_name=`;
  return `${sink}speaker\n${sink}microphone\nset-default-sink speaker\nset-default-source microphone.monitor
load-module module-native-protocol-unix socket=${socket} auth-anonymous=1\n`;
}

async function ready(server: ChildProcess & { stderr: NodeJS.ReadableStream }): Promise<void> {
  let log = '';
  for await (const line of createInterface(server.stderr)) {
    if (line.includes('Daemon startup complete')) return;
    log += `${line}\n`;
  }
  throw new Error(`pulseaudio did not start:\n${log}`);
}

export async function startSoundCard(): Promise<SoundCard> {
  const folder = await mkdtemp(join(tmpdir(), 'voxpin-card-'));
  const [socket, script, alsaConfig] = [join(folder, 'socket'), join(folder, 'card.pa'), join(folder, 'alsa.conf')];
  await writeFile(script, serverScript(socket));
  await writeFile(alsaConfig, ALSA_CONFIG);
  const cardEnv = {
    PULSE_SERVER: `unix:${socket}`,
    PULSE_COOKIE: join(folder, 'cookie'),
    ALSA_CONFIG_PATH: alsaConfig,
  };
  const env = { ...process.env, ...cardEnv, HOME: folder, XDG_RUNTIME_DIR: folder, LC_ALL: 'C' };
  // The idle limit ends a server whose test was killed.
  const options = [
    '--exit-idle-time=60',
    '--use-pid-file=no',
    '--disable-shm',
    '--log-target=stderr',
    '--log-level=info',
  ];
  const server = spawn('pulseaudio', ['-n', '-F', script, ...options], { env });
  const exited = once(server, 'close');
  await ready(server);
  server.stderr.resume();

  return {
    env: cardEnv,
    async speak(samples: Int16Array): Promise<void> {
      const playing = promisify(execFile)('pacat', [...PULSE_FORMAT, '--device=microphone', '--latency-msec=200'], {
        env,
      });
      // A broken pipe means that pacat ended, which the promise reports.
      playing.child.stdin?.on('error', () => {}).end(toBytes(samples));
      await playing;
    },
    async listen(at: 'microphone' | 'speaker'): Promise<Emitter<Int16Array>> {
      const sound = new Emitter<Int16Array>();
      const align = wholeSamples();
      // It ends when the server does.
      const { stdout } = spawn('pacat', ['--record', ...PULSE_FORMAT, `--device=${at}.monitor`, '--latency-msec=5'], {
        env,
      });
      stdout.on('data', (bytes: Buffer) => sound.emit(align(bytes)));
      await once(stdout, 'data');
      return sound;
    },
    async echo(): Promise<void> {
      const loop = ['module-loopback', 'source=speaker.monitor', 'sink=microphone', 'latency_msec=30', 'adjust_time=0'];
      await promisify(execFile)('pactl', ['load-module', ...loop], { env });
    },
    async stop(): Promise<void> {
      server.kill('SIGKILL');
      await exited;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
