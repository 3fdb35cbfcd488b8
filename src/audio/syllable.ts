import type { FrameLevel } from './level-meter.ts';

/** 20 ms of sound. `voice` is the voice detector's verdict. */
export interface Frame extends FrameLevel {
  readonly voice: boolean;
}

/** How far above the noise floor a frame must be to belong to a sound. */
const MARGIN_DB = 2;
/** Noise itself often passes that margin for a frame or two, but not this one. */
const CLEAR_MARGIN_DB = 5;
/** However still the room, a fainter sound is a rustle. */
const QUIETEST_VOICE_DB = -64;
/** This far above the floor, the background no longer colours a sound. */
const OWN_TIMBRE_MARGIN_DB = 12;
/** A shorter sound is a click or a knock. */
const MIN_FRAMES = 6;
/** The voice detector gives up early on a quiet speaker, so it need not vouch for the whole syllable. */
const MIN_VOICE_FRAMES = 4;
const FALL_DB = 6;
/** After a drop this steep the sound is over, and the meter is only ringing. */
const CUT_OFF_DB = 25;
/** A deep rumble wanders by up to 4 dB. */
const TILT_RANGE_DB = 5;

export function isClearVoice(frame: Frame, floorDb: number): boolean {
  return frame.voice && frame.levelDb > Math.max(floorDb + CLEAR_MARGIN_DB, QUIETEST_VOICE_DB);
}

/** The last frame is left out, because any sound falls as it is switched off. */
function sinks(sound: readonly Frame[]): boolean {
  let peakDb = Number.NEGATIVE_INFINITY;
  return sound.slice(0, -1).some(({ levelDb }) => {
    peakDb = Math.max(peakDb, levelDb);
    return peakDb - levelDb >= FALL_DB;
  });
}

/** The edges are left out, because switching any sound on or off makes a click. */
function changesTimbre(sound: readonly Frame[], floorDb: number): boolean {
  const body = sound.filter(({ levelDb }) => levelDb > floorDb + OWN_TIMBRE_MARGIN_DB).slice(3, -3);
  const tiltsDb = body.map(({ tiltDb }) => tiltDb);
  return Math.max(...tiltsDb) - Math.min(...tiltsDb) >= TILT_RANGE_DB;
}

function isSyllable(sound: readonly Frame[], floorDb: number): boolean {
  if (sound.filter((frame) => isClearVoice(frame, floorDb)).length < MIN_VOICE_FRAMES) return false;
  return sinks(sound) || changesTimbre(sound, floorDb);
}

/**
 * Looks from `from` on for a syllable: a sound above the floor, with voice in it, that sinks from its peak or changes
 * its timbre. A fan or a tone that is switched on stands above the floor too, but stays as it is.
 * Gives the frame at which it starts, or at which a shorter voiced sound led up to it.
 */
export function findSyllable(frames: readonly Frame[], from: number, floorDb: number): number | undefined {
  for (let start = from, end = from; end <= frames.length; end++) {
    const leastDb = Math.max(floorDb + MARGIN_DB, (frames[end - 1]?.levelDb ?? floorDb) - CUT_OFF_DB);
    if (end < frames.length && (frames[end] as Frame).levelDb > leastDb) continue;
    if (end - start >= MIN_FRAMES && isSyllable(frames.slice(start, end), floorDb)) {
      return frames.findIndex((frame, index) => index >= start || (index >= from && isClearVoice(frame, floorDb)));
    }
    start = end + 1;
  }
  return undefined;
}
