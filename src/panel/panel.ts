import type { WebSocket } from 'ws';
import type { DeviceChannel } from '../conversation/channel.ts';
import { type Cancel, Timer } from '../core/clock.ts';
import type { Events } from '../core/events.ts';
import type { Pins } from '../hardware/pins.ts';
import { checkAge, readUnlessStale } from './age.ts';
import { type Binding, servePanel } from './http.ts';
import { Journal } from './journal.ts';
import { layoutOf } from './layout.ts';
import { followAsScenario, type ScenarioParts } from './saved-scenario.ts';
import type { BrowserSpeaker, PanelMicrophone } from './sound.ts';
import { Tab, type TabHost } from './tab.ts';
import { speakFile } from './utterance.ts';

const BEAT_MS = 1000;
const BEATS_PER_PROBE = 15;

export interface PanelParts extends ScenarioParts {
  readonly pins: Pins;
  readonly link: Pick<DeviceChannel, 'url' | 'setCut'>;
  readonly microphone: PanelMicrophone;
  /** If the browser is the speaker. */
  readonly speaker?: BrowserSpeaker;
  readonly events: Events;
}

/** Serves the page that is the device. Gives the function that stops it. */
export async function startPanel(parts: PanelParts, binding: Binding): Promise<() => Promise<void>> {
  const { device, link, microphone, speaker, clock, events } = parts;
  const journal = new Journal(clock, parts.hide);
  const beats = new Timer(clock);
  /** The one that the user was last at comes last. One that was never touched can play no sound, and comes first. */
  let tabs: Tab[] = [];
  let unwatch: Cancel | undefined;

  const host: TabHost = {
    ...parts,
    cut(cut) {
      journal.read({ cut });
      link.setCut(cut);
    },
    focused(tab) {
      if (tabs.includes(tab)) tabs = [...tabs.filter((other) => other !== tab), tab];
    },
    capturing() {
      for (const tab of tabs) tab.deafen();
    },
    flush: () => journal.flush(),
  };
  const beat = (count: number): void => {
    for (const tab of tabs) {
      tab.tell({ type: 'beat', at: clock.now() });
      if (count % BEATS_PER_PROBE === 0) tab.probe();
    }
    beats.set(BEAT_MS, () => beat(count + 1));
  };
  const open = (socket: WebSocket): void => {
    const tab = new Tab(socket, host);
    tab.start();
    tab.tell({ type: 'snapshot', layout: layoutOf(parts), ...journal.snapshot(), at: clock.now() });
    tabs = [tab, ...tabs];
    if (!beats.pending) beat(1);
    unwatch ??= journal.updates.on((update) => {
      const message = JSON.stringify({ type: 'update', ...update });
      for (const each of tabs) each.send(message);
    });
    socket.on('close', () => {
      tabs = tabs.filter((other) => other !== tab);
      if (tabs.length > 0) return;
      beats.clear();
      unwatch?.();
      unwatch = undefined;
    });
  };

  const server = await servePanel(binding, {
    tab: open,
    async speak(body, name, sentAt) {
      checkAge(sentAt, clock);
      await speakFile(device, microphone, () => readUnlessStale(body, clock), name);
    },
    scenario: followAsScenario(parts),
  });
  journal.follow(device, events);
  speaker?.sound.on((sound) => {
    if (sound !== 'hush') tabs.at(-1)?.send(sound);
    else for (const tab of tabs) tab.tell({ type: 'hush' });
  });
  events.report({ type: 'listening', service: 'panel', url: server.url });
  return () => {
    beats.clear();
    journal.stop();
    return server.stop();
  };
}
