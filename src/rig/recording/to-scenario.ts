import { rm } from 'node:fs/promises';
import { dirname, join, parse } from 'node:path';
import { SPEECH_RATE } from '../../audio/pcm.ts';
import { encodeWav, onFile } from '../../audio/wav.ts';
import { VoxpinError } from '../../core/errors.ts';
import { makeFolder, writeOutput } from '../../core/output-file.ts';
import { MAX_FILE_BYTES } from '../../profile/document.ts';
import { toYaml } from '../scenario/to-yaml.ts';
import { type Converted, Converter } from './convert/converter.ts';
import type { TurnOptions } from './convert/turn-steps.ts';
import { recordedProfile } from './profile.ts';
import type { Recording } from './reader.ts';
import { turnsOf } from './turns.ts';

async function convert(recording: Recording, options: TurnOptions): Promise<Converted | undefined> {
  const converter = new Converter(recordedProfile(recording), options);
  let at = 0;
  for await (const entry of recording.entries()) {
    converter.add(entry);
    at = entry.at;
    if (converter.isFull) break;
  }
  return converter.scenario(at);
}

/**
 * Writes a recording as a scenario, with its profile and its speech beside it. It overwrites nothing, and leaves
 * nothing if it fails. Gives the paths that it wrote, the scenario's last.
 */
export async function writeScenario(recording: Recording, file: string, mayScript: boolean): Promise<string[]> {
  const { dir, name } = parse(file);
  const { header } = recording;
  const wavs = new Map<string | undefined, string>();
  const wavFor = (turn: string): string => wavs.set(turn, `${name}-${wavs.size + 1}.wav`).get(turn) as string;
  const script = !mayScript ? 'never' : header.localAgent ? 'if-needed' : 'always';
  let converted = script === 'always' ? undefined : await convert(recording, { script, wavFor });
  // A scripted agent is asked in writing, since the recogniser that heard the speech is not here to hear it again.
  if (script === 'always' || converted?.agent) {
    wavs.clear();
    converted = await convert(recording, { script: 'always' });
  }
  if (!converted) throw new VoxpinError('no_turns', `${recording.file} holds nothing that a scenario could expect`);
  const { endsAt, ...scenario } = converted;
  const profile = `${name}.profile.yaml`;
  const text = toYaml({ name, profile, ...scenario });
  if (endsAt !== undefined || Buffer.byteLength(text) > MAX_FILE_BYTES) {
    throw new VoxpinError('too_large', `${recording.file} would give a scenario past the limit of 1 MB`);
  }

  const written: string[] = [];
  const write = async (path: string, content: string | Buffer): Promise<void> => {
    await onFile('write', path, () => makeFolder(dirname(path)));
    await writeOutput(path, content, { exclusive: true, mode: 0o600 });
    written.push(path);
  };
  try {
    for await (const { id, question } of wavs.size > 0 ? turnsOf(recording) : []) {
      const wav = wavs.get(id);
      if (wav && question && 'speech' in question)
        await write(join(dir, wav), encodeWav({ samples: question.speech, sampleRate: SPEECH_RATE }));
    }
    const platform = header.recognise ? { recognise: true } : undefined;
    await write(join(dir, profile), toYaml({ ...header.profile, audio: { listen: 'push' }, platform }));
    await write(file, text);
    return written;
  } catch (error) {
    await Promise.all(written.map((path) => rm(path)));
    throw error;
  }
}
