import { join } from 'node:path';
import { assembleDevice, connectDevice } from '../../src/app/device.ts';
import { sleep } from '../../src/core/clock.ts';
import { Events } from '../../src/core/events.ts';
import { Redactor } from '../../src/core/redact.ts';
import { openChannel } from '../../src/dialects/index.ts';
import { followAsScenario } from '../../src/panel/saved-scenario.ts';
import { loadProfile } from '../../src/profile/profile.ts';
import { RunContext } from '../../src/rig/run-context.ts';
import { loadScenario } from '../../src/rig/scenario/load.ts';
import { runScenario } from '../../src/rig/scenario/run.ts';
import { startStandIn } from '../../src/rig/stand-in.ts';
import { emulatedHardware } from '../../src/rig/targets/hardware.ts';
import { Voice } from '../../src/rig/voice.ts';
import { folderOf } from './scenarios.ts';
import { ramp } from './virtual-device.ts';

const redactor = new Redactor().add(['planted-4711']);
const hide = (json) => redactor.json(json);

/** Every sentence takes half a second to say, and no time to make. */
const engines = {
  recogniser: { offline: true, prepare: async () => {} },
  synthesiser: { prepare: async () => {}, synthesise: async () => ({ samples: ramp(8000), sampleRate: 16_000 }) },
};

/**
 * Runs `use` on a device and its offline loop, with idle time skipped, and gives what the panel would then save.
 * With `answers`, an agent of somebody else's is at work.
 */
export async function savedSession(written, use, answers) {
  const profileFile = join(folderOf({ 'device.yaml': written }), 'device.yaml');
  const profile = await loadProfile(profileFile, {});
  const context = new RunContext({ skips: true, seed: 1 });
  const { clock, teardown, holdFor } = context;
  try {
    const voice = new Voice({ ...engines, holdFor });
    const agent = { protocol: 'ws', answers };
    const { server } = await startStandIn(context, { profile, agent, voice, events: new Events(clock) });
    const channel = await openChannel(profile, { url: server.url, clock });
    const hardware = emulatedHardware(context);
    const device = await assembleDevice({ ...hardware, profile, clock, channel, runPrograms: true }, teardown, holdFor);
    const save = followAsScenario({ device, clock, hide, profileFile, localAgent: !answers });
    const events = [];
    device.events.on((event) => events.push(event));
    await connectDevice(device);
    await context.skipping(() => use({ device, channel, pins: hardware.pins, pause: (ms) => sleep(clock, ms) }));
    return { ...save(), events };
  } finally {
    await teardown.run();
  }
}

/** Runs a scenario's text, on its own profile or on `written`. Gives `passed`, or what went wrong. */
export async function verdictOn(yaml, written) {
  const folder = folderOf({ 'saved.yaml': yaml, 'changed.yaml': written ?? {} });
  const profile = written && (await loadProfile(join(folder, 'changed.yaml'), {}));
  const scenario = await loadScenario(join(folder, 'saved.yaml'), {}, { profile }).catch((error) => error);
  if (scenario instanceof Error) return scenario.message;
  const options = { spec: { kind: 'emulated' }, signal: new AbortController().signal };
  const { outcome, failure } = await runScenario({ scenario, run: 1, options }, async () => engines);
  return failure ? `line ${failure.line}: ${failure.expected}, but ${failure.actual}` : outcome;
}
