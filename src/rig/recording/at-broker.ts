import { randomBytes } from 'node:crypto';
import { sleep, systemClock } from '../../core/clock.ts';
import { MqttLink } from '../../link/mqtt-link.ts';
import { mqttSettingsOf } from '../../link/open-link.ts';
import type { Profile } from '../../profile/schema.ts';
import { notification, success } from '../../protocol/json-rpc.ts';
import { DOWNLINK, topicFor, UPLINK } from '../../protocol/topics.ts';
import { noDevice, SESSION_MS } from '../no-device.ts';
import { differences, Facts, readRpc } from './facts.ts';
import { redactPayload } from './redact.ts';
import type { Play, Venue } from './replay.ts';

/** As long as the platform waits for the answer to a command. */
const ANSWER_MS = 8000;
/** Messages keep their pace, since the outputs may be real, but a longer pause is cut to this. */
export const MAX_PAUSE_MS = 5000;

/** A device remembers the ids of commands and of abandoned tasks, and would take a second replay for a repeat. */
function renewed(payload: string, prefix: string): string {
  if (!readRpc(payload)) return payload;
  const message = JSON.parse(payload);
  for (const key of ['taskId', 'commandRequestId'])
    if (message.params?.[key]) message.params[key] = prefix + message.params[key];
  return JSON.stringify(message);
}

/**
 * Plays the platform's side at any device on `broker`, whose outputs move. Nothing makes such a device ask, so every
 * reply comes to it unasked, and only its answers to commands can be compared.
 */
export async function atBroker(profile: Profile, broker: string, { teardown, hide, signal }: Venue): Promise<Play> {
  const clock = systemClock;
  const prefix = `${randomBytes(4).toString('hex')}-`;
  const link = new MqttLink({ ...(await mqttSettingsOf(profile, broker)), clientId: `voxpin-${prefix}replay` }, clock);
  const send = (payload: string): void => link.publish(topicFor(DOWNLINK, profile), payload);
  const facts = new Facts();
  let changed = new AbortController();
  let [subscribed, joined] = [false, false];
  let welcome: object | undefined;
  let lost: unknown;
  let lastAt: number | undefined;

  const lose = (error: unknown): void => {
    lost ??= error;
    changed.abort();
  };
  /** Says whether `ready` came to hold in time. Throws once the broker is lost, since a message may then have been. */
  const until = async (ready: () => boolean, withinMs: number): Promise<boolean> => {
    const deadline = clock.now() + withinMs;
    while (!ready() && !lost && !signal.aborted && clock.now() < deadline) {
      changed = new AbortController();
      await sleep(clock, deadline - clock.now(), changed.signal);
    }
    if (lost) throw lost;
    return ready();
  };
  signal.addEventListener('abort', () => changed.abort());
  teardown.add(() => link.stop());
  link.start({
    up: () =>
      void link.subscribe(topicFor(UPLINK, profile)).then(() => {
        subscribed = true;
        changed.abort();
      }, lose),
    down: lose,
    refused: lose,
    message({ payload, retained }) {
      const rpc = retained ? undefined : readRpc(payload);
      if (rpc?.kind === 'call' && rpc.method === 'initializeSession' && welcome) {
        send(success(rpc.id ?? 0, welcome));
        joined = true;
      } else if (rpc && rpc.kind !== 'call') facts.message('up', readRpc(redactPayload(payload, hide)));
      changed.abort();
    },
  });

  const join = async (): Promise<void> => {
    // It may still believe in an earlier session, and afterwards it must not believe in this one.
    const dismiss = (): void => send(notification('destroySession', {}));
    await until(() => subscribed, SESSION_MS);
    dismiss();
    teardown.add(dismiss);
    if ((await until(() => joined, SESSION_MS)) || signal.aborted) return;
    throw noDevice(profile, link.url);
  };

  return async ({ cues, facts: recorded = [] }) => {
    for (const cue of cues) {
      if (cue.kind === 'online') welcome = cue.result;
      if (cue.kind === 'online' && !joined) await join();
      if (cue.kind !== 'message' || !joined || cue.method?.endsWith('Session')) continue;
      await until(() => false, Math.min(MAX_PAUSE_MS, cue.at - (lastAt ?? cue.at)));
      if (signal.aborted) break;
      lastAt = cue.at;
      facts.message('down', readRpc(cue.payload));
      send(renewed(cue.payload, prefix));
    }
    await until(() => !facts.owing, ANSWER_MS);
    const replayed = facts.take();
    const answers = [...recorded, ...replayed].some(({ kind }) => kind === 'answer');
    return answers ? differences(recorded, replayed, ['answer']) : undefined;
  };
}
