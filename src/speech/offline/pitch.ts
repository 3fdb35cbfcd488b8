import { rms, SPEECH_RATE, sampleCount, slices } from '../../audio/pcm.ts';

const FRAME_SAMPLES = sampleCount(40);
const FRAMES_MEASURED = 9;
const [LOWEST_HZ, HIGHEST_HZ] = [70, 400];
/** Twice the period fits as well as the period, so the shortest one that comes this near to the best is taken. */
const NEARLY = 0.85;

function periodOf(frame: Int16Array): number {
  const fits: number[] = [];
  const shortest = Math.floor(SPEECH_RATE / HIGHEST_HZ);
  for (let lag = shortest; lag <= SPEECH_RATE / LOWEST_HZ; lag++) {
    let sum = 0;
    for (let index = lag; index < frame.length; index += 2)
      sum += (frame[index] as number) * (frame[index - lag] as number);
    fits.push(sum / (frame.length - lag));
  }
  const best = Math.max(...fits);
  return shortest + fits.findIndex((fit, index) => fit >= best * NEARLY && fit >= (fits[index + 1] ?? 0));
}

/** The median pitch of the loudest stretches of an utterance, by autocorrelation. */
export function pitchHz(samples: Int16Array): number {
  const periods = Array.from(slices(samples, FRAME_SAMPLES), (frame) => ({ frame, level: rms(frame) }))
    .filter(({ frame }) => frame.length === FRAME_SAMPLES)
    .sort((a, b) => b.level - a.level)
    .slice(0, FRAMES_MEASURED)
    .map(({ frame }) => periodOf(frame))
    .sort((a, b) => a - b);
  return SPEECH_RATE / (periods[periods.length >> 1] ?? Number.POSITIVE_INFINITY);
}
