/** Each command from a cold start, and how the cost of a job grows when its input is ten times the size. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import mqtt from 'mqtt';
import { tone } from '../../../src/audio/pcm.ts';
import { writeWav } from '../../../src/audio/wav.ts';
import { packageFile } from '../../../src/core/package-file.ts';
import { voiceTalk } from '../../../src/protocol/voice-frame.ts';
import { startMosquitto } from '../../rigs/mosquitto.ts';
import { CLI, NodeProcess } from '../../rigs/processes.ts';
import { type Figure, percentile } from '../figures.ts';

/** Linear growth gives 10 at most, less the fixed cost; this leaves room for noise. */
const MAX_GROWTH = 12;
const LIBRARY = JSON.stringify(packageFile('dist/index.js'));

/** The median time of a Node process from start to exit. */
async function runMs(args: readonly string[], cwd: string, runs = 3): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    const { code, stderr } = await new NodeProcess(args, { cwd }).exited;
    if (code !== 0) throw new Error(`${args.join(' ')} exited with ${code}: ${stderr}`);
    times.push(performance.now() - start);
  }
  return percentile(times, 50);
}

async function coldStarts(folder: string): Promise<Figure[]> {
  const bare = await runMs(['-e', '0'], folder, 15);
  const help = await runMs([CLI, '--help'], folder, 15);
  const figures: Figure[] = [
    { name: 'bare Node', value: bare, unit: 'ms' },
    { name: 'voxpin --help', value: help, unit: 'ms' },
    { name: 'voxpin --help, against bare Node', value: help / bare, unit: '×', atMost: 2 },
  ];
  writeFileSync(
    join(folder, 'light.yaml'),
    'steps:\n  - say: turn on the light\n  - expect: { pin: 17, level: high }\n',
  );
  for (const args of [
    ['init', '--force'],
    ['ask', '--text', 'hello', '--echo', '--fast'],
    ['ask', '--text', 'turn on the light', '--fast'],
    ['ask', '--say', 'turn on the light', '--fast'],
    ['test', 'light.yaml'],
  ]) {
    figures.push({ name: `voxpin ${args.join(' ')}`, value: await runMs([CLI, ...args], folder), unit: 'ms' });
  }
  const rig = `const rig = await (await import(${LIBRARY})).startRig(); await rig.say('turn on the light'); await rig.expect({ pin: 17, level: 'high' }); await rig.stop();`;
  figures.push({
    name: 'the library: a rig and one spoken turn',
    value: await runMs(['--input-type=module', '-e', rig], folder),
    unit: 'ms',
  });
  return figures;
}

/** Times `ask` at a tenth of `size` and at `size`. */
async function growth(
  name: string,
  size: number,
  folder: string,
  argsFor: (size: number) => Promise<string[]>,
): Promise<Figure[]> {
  const small = await runMs([CLI, 'ask', '--fast', ...(await argsFor(size / 10))], folder);
  const large = await runMs([CLI, 'ask', '--fast', ...(await argsFor(size))], folder);
  return [
    { name, value: large, unit: 'ms' },
    { name: '  against a tenth of that', value: large / small, unit: '×', atMost: MAX_GROWTH },
  ];
}

/** A platform that answers "deltas N" with N deltas, and "frame N" with one frame of N samples at 48 kHz. */
async function startGenerousPlatform(): Promise<{ url: string; stop(): Promise<void> }> {
  const broker = await startMosquitto({ config: ['max_queued_messages 0'] });
  const client = await mqtt.connectAsync(broker.url);
  client.on('message', (topic, payload) => {
    const { id, method, params } = JSON.parse(payload.toString());
    const send = (message: object | string): unknown =>
      client.publish(
        `$agent-client/${topic.split('/')[2]}/home`,
        typeof message === 'string' ? message : JSON.stringify(message),
        { qos: 1 },
      );
    if (method === 'initializeSession') send({ id, result: { status: 'sessionInitialized' } });
    if (method !== 'textTalk') return;
    const { taskId, text } = params;
    const [kind, count] = text.split(' ');
    if (kind === 'frame') send(voiceTalk({ taskId }, { samples: tone(440, count / 48, 48_000), sampleRate: 48_000 }));
    else
      for (let sent = 0; sent < count; sent++)
        send({ method: 'textTalkDelta', params: { taskId, textDelta: 'word ' } });
    send({ method: 'textTalkFinished', params: { taskId, final: true } });
  });
  await client.subscribeAsync('$agent/+/+', { qos: 1 });
  return { url: broker.url, stop: () => client.endAsync().then(() => broker.stop()) };
}

async function largeInputs(folder: string, broker: string): Promise<Figure[]> {
  return [
    ...(await growth('a ten-minute WAV, there and back through the echo agent', 600, folder, async (seconds) => {
      await writeWav(join(folder, 'long.wav'), { samples: tone(440, seconds * 1000), sampleRate: 16_000 });
      return ['--wav', 'long.wav', '--echo', '--out', 'back.wav'];
    })),
    ...(await growth('a 1 MB frame at 48 kHz', 390_000, folder, async (samples) => [
      '--text',
      `frame ${samples}`,
      '--broker',
      broker,
      '--out',
      'back.wav',
    ])),
    ...(await growth('a reply of 10,000 deltas', 10_000, folder, async (count) => [
      '--text',
      `deltas ${count}`,
      '--broker',
      broker,
    ])),
    ...(await growth('a spoken turn with 200 actuators', 200, folder, async (count) => {
      const lines = Array.from(
        { length: count },
        (_, line) => `  ${line === 0 ? 'light' : `lamp_${line}`}: { type: switch, line: ${line} }`,
      );
      writeFileSync(join(folder, 'many.yaml'), ['actuators:', ...lines].join('\n'));
      return ['--say', 'turn on the light', '--profile', 'many.yaml'];
    })),
  ];
}

export async function measure(): Promise<Figure[]> {
  const folder = mkdtempSync(join(tmpdir(), 'voxpin-bench-'));
  const platform = await startGenerousPlatform();
  try {
    return [...(await coldStarts(folder)), ...(await largeInputs(folder, platform.url))];
  } finally {
    await platform.stop();
    rmSync(folder, { recursive: true });
  }
}
