/** Sound on a virtual card, beside a plain script on node-record-lpcm16 and speaker. Both talk to one Mosquitto. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import mqtt from 'mqtt';
import { sampleCount, toSamples } from '../../../src/audio/pcm.ts';
import { Emitter } from '../../../src/core/emitter.ts';
import { voiceTalk } from '../../../src/protocol/voice-frame.ts';
import { startMosquitto } from '../../rigs/mosquitto.ts';
import { noise } from '../../rigs/noises.ts';
import { CLI, NodeProcess, voxpin } from '../../rigs/processes.ts';
import { type SoundCard, startSoundCard } from '../../rigs/sound-card.ts';
import { type Figure, percentile } from '../figures.ts';

const PLAIN = fileURLToPath(new URL('../peers/plain-sound-device.cjs', import.meta.url));
const ROUNDS = 20;
const WARM_UP_MS = 10_000;
const IDLE_MS = 20_000;

const loud = (spanMs: number): Int16Array => new Int16Array(sampleCount(spanMs)).fill(8000);

/** Notes when a stream is loud. */
class Ear {
  #loudAt = 0;
  #onLoud: ((at: number) => void) | undefined;

  constructor(sound: Emitter<Int16Array>) {
    sound.on((samples) => {
      if (!samples.some((sample) => sample > 4000)) return;
      this.#loudAt = performance.now();
      this.#onLoud?.(this.#loudAt);
    });
  }

  nextSound(): Promise<number> {
    const timeUp = setTimeout(5000, Number.NaN, { ref: false });
    return Promise.race([
      timeUp,
      new Promise<number>((resolve) => {
        this.#onLoud = resolve;
      }),
    ]);
  }

  /** When the sound ended, once it has been quiet for a while. */
  async silence(): Promise<number> {
    while (performance.now() - this.#loudAt < 300) await setTimeout(20);
    return this.#loudAt;
  }
}

interface Stage {
  readonly card: SoundCard;
  readonly env: NodeJS.ProcessEnv;
  readonly url: string;
  /** The audio that devices send up. */
  readonly uplink: Emitter<Int16Array>;
  /** Resolves once that device has its session and has had time to settle. */
  session(clientId: string): Promise<void>;
  reply(clientId: string, taskId: string): void;
  stop(): Promise<void>;
}

async function startStage(): Promise<Stage> {
  const [card, broker] = [await startSoundCard(), await startMosquitto()];
  const platform = await mqtt.connectAsync(broker.url);
  (platform.stream as Socket).setNoDelay(true);
  const down = (clientId: string, payload: string): unknown =>
    platform.publish(`$agent-client/${clientId}/home`, payload);
  const [uplink, sessions] = [new Emitter<Int16Array>(), new EventTarget()];
  platform.on('message', (topic, payload) => {
    const clientId = topic.split('/')[2] ?? '';
    const { id, method, params } = JSON.parse(String(payload));
    if (method === 'voiceTalk') uplink.emit(toSamples(Buffer.from(params.audioBase64, 'base64')));
    if (method !== 'initializeSession') return;
    down(clientId, JSON.stringify({ jsonrpc: '2.0', id, result: { status: 'sessionInitialized' } }));
    sessions.dispatchEvent(new Event(clientId));
  });
  await platform.subscribeAsync('$agent/#');
  return {
    card,
    env: { ...process.env, ...card.env },
    url: broker.url,
    uplink,
    async session(clientId) {
      await once(sessions, clientId, { signal: AbortSignal.timeout(20_000) });
      await setTimeout(1000);
    },
    reply(clientId, taskId) {
      for (let frame = 0; frame < 5; frame++)
        down(clientId, voiceTalk({ taskId }, { samples: loud(200), sampleRate: 16_000 }));
    },
    async stop() {
      await platform.endAsync(true);
      await Promise.all([card.stop(), broker.stop()]);
    },
  };
}

const runArguments = ({ url }: Stage, ...more: string[]): string[] => [
  'run',
  '--broker',
  url,
  '--client-id',
  'voxpin',
  ...more,
];
const plainDevice = ({ url, env }: Stage, ...more: string[]): NodeProcess =>
  new NodeProcess([PLAIN, url, 'plain', ...more], { env });

function spread(name: string, values: number[], atMost?: number): Figure[] {
  return [50, 95].map((rank) => ({ name: `${name}, p${rank}`, value: percentile(values, rank), unit: 'ms', atMost }));
}

/** From a sound reaching the card to its frame reaching the platform, which is a broker's hop more than the bridge. */
async function captureDelays(stage: Stage, clientId: string, device: NodeProcess): Promise<number[]> {
  await stage.session(clientId);
  const [air, platform] = [new Ear(await stage.card.listen('microphone')), new Ear(stage.uplink)];
  const delays = [];
  for (let round = 0; round < ROUNDS; round++) {
    const [madeAt, sentAt] = await Promise.all([air.nextSound(), platform.nextSound(), stage.card.speak(loud(40))]);
    delays.push(sentAt - madeAt);
    await platform.silence();
    // So that the rounds do not fall into step with the recorder's chunks.
    await setTimeout(round * 7);
  }
  await device.stop();
  return delays;
}

/** A second of reply is sent, and a typed line interrupts it. */
async function playbackDelays(stage: Stage, clientId: string, keyboard: Writable): Promise<[number[], number[]]> {
  await stage.session(clientId);
  const ear = new Ear(await stage.card.listen('speaker'));
  const [starts, stops]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const sentAt = performance.now();
    stage.reply(clientId, `task-${round}`);
    starts.push((await ear.nextSound()) - sentAt);
    await setTimeout(100 + round);
    const typedAt = performance.now();
    keyboard.write('stop\r');
    // The card mixes in blocks of 5 ms, so the last may be heard just before the line is typed.
    stops.push(Math.max(0, (await ear.silence()) - typedAt));
  }
  return [starts, stops];
}

async function capture(stage: Stage): Promise<Figure[]> {
  const device = voxpin(runArguments(stage, '--listen', 'open', '--frame-ms', '10'), { env: stage.env });
  return [
    ...spread('microphone to bridge', await captureDelays(stage, 'voxpin', device), 25),
    ...spread('  plain script', await captureDelays(stage, 'plain', plainDevice(stage, 'open'))),
  ];
}

async function playback(stage: Stage): Promise<Figure[]> {
  // Typing interrupts only in a terminal, which `script` provides.
  const command = [process.execPath, CLI, ...runArguments(stage, '--listen', 'push')].map((word) =>
    JSON.stringify(word),
  );
  const terminal = spawn('script', ['-qc', `exec ${command.join(' ')}`, '/dev/null'], { env: stage.env });
  terminal.stdout.resume();
  const [starts, stops] = await playbackDelays(stage, 'voxpin', terminal.stdin);
  terminal.stdin.write('\x03');
  await once(terminal, 'close');
  const plain = plainDevice(stage);
  const [plainStarts, plainStops] = await playbackDelays(stage, 'plain', plain.child.stdin);
  await plain.stop('SIGKILL');
  return [
    ...spread('first reply frame to sound', starts, 50),
    ...spread('  plain script', plainStarts),
    ...spread('interruption to silence', stops, 30),
    ...spread('  plain script', plainStops),
  ];
}

/** The Node processes alone, with a fan running in the room. The plain script detects no speech. */
async function idle(stage: Stage): Promise<Figure[]> {
  const [device, plain] = [voxpin(runArguments(stage, '--listen', 'vad'), { env: stage.env }), plainDevice(stage)];
  await Promise.all([stage.session('voxpin'), stage.session('plain')]);
  const room = stage.card.speak(noise('fan', WARM_UP_MS + IDLE_MS, 0.005));
  await setTimeout(WARM_UP_MS);
  const [deviceMs, plainMs] = [device.cpuMs(), plain.cpuMs()];
  await setTimeout(IDLE_MS);
  const figures = [
    {
      name: 'idle in vad, share of a core',
      value: (100 * (device.cpuMs() - deviceMs)) / IDLE_MS,
      unit: '%',
      atMost: 1,
    },
    { name: '  plain script, only capturing', value: (100 * (plain.cpuMs() - plainMs)) / IDLE_MS, unit: '%' },
    { name: 'idle in vad, resident', value: device.residentMb(), unit: 'MB', atMost: 75 },
    { name: '  plain script, only capturing', value: plain.residentMb(), unit: 'MB' },
  ];
  await Promise.all([room, device.stop(), plain.stop()]);
  return figures;
}

export async function measure(): Promise<Figure[]> {
  const stage = await startStage();
  try {
    return [...(await capture(stage)), ...(await playback(stage)), ...(await idle(stage))];
  } finally {
    await stage.stop();
  }
}
