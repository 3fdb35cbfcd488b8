import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, createServer as createTcpServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import OpenAI, { toFile } from 'openai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { durationMs, rms, tone } from '../../src/audio/pcm.ts';
import { encodeWav } from '../../src/audio/wav.ts';
import { speechSettingsSchema } from '../../src/profile/speech-settings.ts';
import { PROGRAM_MS } from '../../src/speech/program-synthesiser.ts';
import { openEngines } from '../../src/speech/select.ts';
import { needPrograms } from '../support/needs.ts';

const never = new AbortController().signal;
const SOUND = { samples: tone(440, 100, 24_000), sampleRate: 24_000 };

async function open(settings) {
  const engines = await openEngines(speechSettingsSchema.parse(settings));
  onTestFinished(() => engines.close());
  return engines;
}

describe('OpenAI-compatible endpoints', () => {
  async function endpoints(answer) {
    const requests = [];
    const server = createServer(async (request, response) => {
      const { url, headers } = request;
      const content = new Response(await buffer(request), { headers });
      const body = url.endsWith('speech') ? await content.json() : Object.fromEntries(await content.formData());
      if (body.file)
        body.file = { name: body.file.name, hex: Buffer.from(await body.file.arrayBuffer()).toString('hex') };
      requests.push({ url, key: headers.authorization, body });
      answer(response);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const engine = { engine: 'openai', url: `http://127.0.0.1:${server.address().port}/v1`, token: 'sk-test' };
    const engines = await open({ recogniser: { ...engine, language: 'zh' }, synthesiser: engine });
    return { ...engines, requests, reference: new OpenAI({ baseURL: engine.url, apiKey: engine.token }) };
  }

  test('a transcription is asked for as the openai package asks', async () => {
    const { recogniser, requests, reference } = await endpoints((response) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end('{"text":" 打开灯"}'),
    );
    const samples = tone(440, 50);
    expect(await recogniser.recognise(samples, [], never)).toBe('打开灯');
    const file = await toFile(encodeWav({ samples, sampleRate: 16_000 }), 'speech.wav');
    await reference.audio.transcriptions.create({ file, model: 'whisper-1', language: 'zh', response_format: 'json' });
    expect(requests[0]).toEqual(requests[1]);
  });

  test('speech is asked for as the openai package asks, and read from a WAV of unknown length', async () => {
    const { synthesiser, requests, reference } = await endpoints((response) =>
      response.end(encodeWav(SOUND).fill(0xff, 4, 8).fill(0xff, 40, 44)),
    );
    expect(await synthesiser.synthesise('灯开了。', never)).toEqual(SOUND);
    await reference.audio.speech.create({ model: 'tts-1', voice: 'alloy', input: '灯开了。', response_format: 'wav' });
    expect(requests[0]).toEqual(requests[1]);
  });

  test('a transcript that only names a noise is silence', async () => {
    const { recogniser } = await endpoints((response) => response.end('{"text":" [BLANK_AUDIO]\\n"}'));
    expect(await recogniser.recognise(SOUND.samples, [], never)).toBe('');
  });

  test('silence and bare punctuation are not sent', async () => {
    const { recogniser, synthesiser, requests } = await endpoints((response) => response.end());
    expect(await recogniser.recognise(new Int16Array(1600), [], never)).toBe('');
    expect((await synthesiser.synthesise('…!', never)).samples).toHaveLength(0);
    expect(requests).toEqual([]);
  });

  test.each([
    [401, 'bad key sk-test', 'unauthorized'],
    [200, '<html>', 'bad_response'],
    [200, '{"detail":"no model"}', 'bad_response'],
  ])('%s with %s fails with its cause and no key', async (status, body, code) => {
    const { recogniser, synthesiser } = await endpoints((response) => response.writeHead(status).end(body));
    const failure = { code, message: expect.not.stringContaining('sk-test') };
    await expect(recogniser.recognise(SOUND.samples, [], never)).rejects.toMatchObject(failure);
    await expect(synthesiser.synthesise('Hello', never)).rejects.toMatchObject(failure);
  });
});

describe('an outside program', () => {
  const program = async (command) => (await open({ synthesiser: { engine: 'program', command } })).synthesiser;
  const node = (script) => program([process.execPath, '-e', script]);
  const FOR_EVER = 'setInterval(() => {}, 1000)';

  test('espeak-ng speaks Mandarin, and speaks an option rather than obey it', async (context) => {
    needPrograms(context, 'espeak-ng');
    const espeak = await program(['espeak-ng', '-v', 'cmn-latn-pinyin', '--stdout']);
    await espeak.prepare();
    for (const text of ['灯已经打开了。', '--version']) {
      const { samples, sampleRate } = await espeak.synthesise(text, never);
      expect(durationMs(samples.length, sampleRate)).toBeGreaterThan(400);
      expect(rms(samples)).toBeGreaterThan(0.01);
    }
  });

  test('the text arrives as one line on standard input and nowhere else, and a complaint is quoted', async () => {
    const tell = await node(
      'console.error(process.argv.length, require("fs").readFileSync(0, "utf8")); process.exit(3)',
    );
    await expect(tell.synthesise('$(id);\n灯', never)).rejects.toThrow('exited with code 3: "1 $(id); 灯"');
  });

  test('a program that is missing, or writes no WAV or too much, is named', async () => {
    await expect((await program(['voxpin-no-such-program'])).prepare()).rejects.toThrow('is not installed');
    await expect((await node('')).prepare()).rejects.toThrow('must write a WAV file on standard output');
    await expect((await node('process.stdout.write(Buffer.alloc(2e7))')).prepare()).rejects.toThrow(
      'more than 16777216 bytes',
    );
  });

  test('it has our environment, whose secrets are blanked in its complaint', async () => {
    vi.stubEnv('SPEECH_API_KEY', 'sk-4f9a71c2');
    onTestFinished(() => vi.unstubAllEnvs());
    const tell = await node('const key = process.env.SPEECH_API_KEY; console.error(key.length, key); process.exit(1)');
    await expect(tell.prepare()).rejects.toMatchObject({
      code: 'synthesiser_failed',
      message: expect.stringContaining('"11 ***"'),
    });
  });

  test.for(['an interruption', 'closing'])('%s also ends the programs that it has started', async (cause, context) => {
    needPrograms(context, 'sh');
    const server = createTcpServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const stayConnected = `net.connect(${(server.address() as AddressInfo).port}, '127.0.0.1')`;
    const pipeline = await program(['sh', '-c', '"$0" -e "$1" | cat', process.execPath, stayConnected]);
    const controller = new AbortController();
    const outcome = pipeline.synthesise('a', controller.signal).catch(({ code }) => code);
    const [socket] = await once(server, 'connection');
    onTestFinished(() => void socket.destroy());
    if (cause === 'closing') await pipeline.close();
    else controller.abort();
    await once(socket, 'close');
    expect(await outcome).toBe('interrupted');
  });

  test('a program that hangs is stopped by an interruption or by the time limit', async () => {
    const hanging = await node(FOR_EVER);
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const controller = new AbortController();
    const outcomes = Promise.allSettled([controller.signal, never].map((signal) => hanging.synthesise('a', signal)));
    controller.abort();
    vi.advanceTimersByTime(PROGRAM_MS);
    expect((await outcomes).map(({ reason }) => reason.code)).toEqual(['interrupted', 'timeout']);
  });
});
