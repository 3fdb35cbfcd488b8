import { toSamples } from '../../audio/pcm.ts';
import { Flite } from './flite.ts';
import { serveJobs } from './job-thread.ts';

export interface SynthesisRequest {
  readonly voice: string;
  readonly text: string;
}

const WAV_HEADER_BYTES = 44;

const flite = new Flite();

serveJobs(({ voice, text }: SynthesisRequest): Int16Array => {
  const wav = flite.run('-voice', voice, '-t', text, '-o', '/speech.wav');
  return toSamples(wav.subarray(WAV_HEADER_BYTES)).slice();
});
