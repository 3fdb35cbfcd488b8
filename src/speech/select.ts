import { type Clock, systemClock } from '../core/clock.ts';
import type { SpeechSettings } from '../profile/speech-settings.ts';
import type { Recogniser, Synthesiser } from './engines.ts';

export interface Engines {
  readonly recogniser: Recogniser;
  readonly synthesiser: Synthesiser;
  close(): Promise<void>;
}

const OFFLINE: SpeechSettings = { recogniser: { engine: 'offline' }, synthesiser: { engine: 'offline' } };

/** Loads the code of the chosen engines only. Each loads its model when it is prepared or first used. */
export async function openEngines(settings = OFFLINE, clock: Clock = systemClock): Promise<Engines> {
  const [recogniser, synthesiser] = await Promise.all([
    openRecogniser(settings.recogniser, clock),
    openSynthesiser(settings.synthesiser, clock),
  ]);
  return {
    recogniser,
    synthesiser,
    async close(): Promise<void> {
      await Promise.all([recogniser.close(), synthesiser.close()]);
    },
  };
}

async function openRecogniser(settings: SpeechSettings['recogniser'], clock: Clock): Promise<Recogniser> {
  switch (settings.engine) {
    case 'offline':
      return new (await import('./moonshine/recogniser.ts')).MoonshineRecogniser();
    case 'small':
      return new (await import('./offline/recogniser.ts')).SmallRecogniser();
    case 'openai':
      return new (await import('./openai-engines.ts')).OpenaiRecogniser(settings, clock);
  }
}

async function openSynthesiser(settings: SpeechSettings['synthesiser'], clock: Clock): Promise<Synthesiser> {
  switch (settings.engine) {
    case 'offline':
      return new (await import('./offline/synthesiser.ts')).OfflineSynthesiser({ voice: settings.voice });
    case 'openai':
      return new (await import('./openai-engines.ts')).OpenaiSynthesiser(settings, clock);
    case 'program':
      return new (await import('./program-synthesiser.ts')).ProgramSynthesiser(settings.command);
  }
}
