import { durationMs } from '../../audio/pcm.ts';
import type { VoiceFrame } from '../../conversation/messages.ts';
import { base64Of } from '../../protocol/voice-frame.ts';

const KEY = 'audioBase64';
/** Anything longer besides the audio is no ordinary frame, and must pass the limit on values first. */
const MAX_REST = 4096;
const OPENING = new RegExp(`"${KEY}": ?"`);

/**
 * Parses a `voiceTalk` message around its audio, which JSON.parse would spend most of its time scanning and copying.
 * The audio is left to the check for base64. Gives nothing for any other text, or where the result could differ.
 */
export function parseFrameJson(text: string): object | undefined {
  const opening = OPENING.exec(text);
  if (!opening || text.includes('\\')) return undefined;
  const start = opening.index + opening[0].length;
  const end = text.indexOf('"', start);
  const rest = text.slice(0, start) + text.slice(end);
  if (rest.length > MAX_REST || rest.indexOf(KEY) !== rest.lastIndexOf(KEY)) return undefined;
  try {
    const message = JSON.parse(rest);
    if (message.method !== 'voiceTalk' || message.params[KEY] !== '') return undefined;
    message.params[KEY] = text.slice(start, end);
    return message;
  } catch {
    // A parse of the whole text names the fault at its true position.
    return undefined;
  }
}

const VOICE_TALK = '{"jsonrpc":"2.0","method":"voiceTalk","params":';
const CLOSING = '"}}';

/** V8 would copy a spliced text into one piece to read it, so the latest is kept with its pieces. */
let latest: { readonly text: string; readonly pieces: readonly string[] } | undefined;

/**
 * Makes whole `voiceTalk` notifications. `scope` holds the task's id and, towards an agent, the session's.
 * They are spliced together because only the scope needs escaping, and JSON.stringify would scan all of the audio.
 */
export function voiceTalkWriter(scope: object): (frame: VoiceFrame) => string {
  const ids = JSON.stringify(scope).slice(0, -1);
  const head = [VOICE_TALK, ids, ids === '{' ? '' : ',', '"audioEncoding":"pcm","sampleRate":'].join('');
  return ({ samples, sampleRate, duration = Math.round(durationMs(samples.length, sampleRate)), seq, final }) => {
    const marks = `${seq === undefined ? '' : `,"seq":${seq}`}${final ? ',"final":true' : ''}`;
    const opening = `${head}${sampleRate},"duration":${duration}${marks},"audioBase64":"`;
    const audio = base64Of(samples);
    latest = { text: opening + audio + CLOSING, pieces: [opening, audio, CLOSING] };
    return latest.text;
  };
}

/** Whether this is the message that a `voiceTalkWriter` has just made. */
export function isLatestFrame(message: string): boolean {
  return message === latest?.text;
}

/** Texts that make up `message` when they are joined. */
export function piecesOf(message: string): readonly string[] {
  return message === latest?.text ? latest.pieces : [message];
}
