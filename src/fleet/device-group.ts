import type { Clock } from '../core/clock.ts';
import { asVoxpinError } from '../core/errors.ts';
import { idFinder } from './cross-talk.ts';
import { FleetDevice, type SharedParts } from './fleet-device.ts';
import { fill, type Plan, type Prompt, profileOf, randomOf, type ScenarioWork } from './plan.ts';
import type { Sounds } from './sounds.ts';
import { Tally } from './tally.ts';
import { WheelClock } from './wheel-clock.ts';

/** After the duration, a question may take this long to end. Its reply then has the usual time limit. */
const GRACE_MS = 5000;
/** Lag is sampled this often even when no device has a timer due. */
const PROBE_MS = 50;

/** The devices of one thread. */
export class DeviceGroup {
  readonly tally = new Tally();
  readonly #plan: Plan;
  readonly #clock: WheelClock;
  readonly #shared: SharedParts;
  readonly #devices = new Map<FleetDevice, AbortController | undefined>();
  /** Ends each pause that is under way. */
  readonly #pauses = new Set<() => void>();
  /** No question begins any more. */
  #closing = false;
  #aborted = false;

  constructor(plan: Plan, sounds: Sounds, base: Clock) {
    const { tally } = this;
    this.#plan = plan;
    this.#clock = new WheelClock(base, (lateMs, callbacks) => tally.times.lag.record(lateMs, callbacks));
    this.#shared = { clock: this.#clock, url: plan.url, sounds, tally, ids: idFinder(plan) };
  }

  get online(): number {
    let online = 0;
    for (const device of this.#devices.keys()) if (device.online) online++;
    return online;
  }

  /** Resolves when all of these devices have disconnected. */
  async run(numbers: readonly number[]): Promise<void> {
    const { durationMs, questions, profile } = this.#plan;
    const clock = this.#clock;
    // Those that a stop keeps from starting count too.
    this.tally.counts.devices += numbers.length;
    for (const question of questions) if (typeof question !== 'string') this.#shared.sounds.chunksOf(question);
    // A spare device loads the dialect's code, which would count as lag later. A real one reports any failure.
    await FleetDevice.open(profileOf(this.#plan, 1), this.#shared).catch(() => {});
    this.#probe(clock.nextTickAt());
    // A stream is owed nothing, so there is nothing to wait for.
    clock.after(durationMs, () => (profile.audio.listen === 'open' ? this.#stop() : this.#finish()));
    await Promise.all(numbers.map((number) => this.#runDevice(number)));
    clock.stop();
  }

  /** Ends the run before its time. */
  abort(): void {
    this.#aborted = true;
    this.#stop();
  }

  /** Ends the run without waiting for any reply. */
  #stop(): void {
    this.#close();
    this.#stopDevices(() => true);
  }

  #probe(dueAt: number): void {
    this.#clock.at(dueAt, { run: () => this.#probe(dueAt + PROBE_MS) });
  }

  /** Without the wait, a platform that had stopped answering shortly before the end would go unnoticed. */
  #finish(): void {
    const { replyMs } = this.#plan.profile.timeouts;
    this.#close();
    this.#stopDevices((device) => !device.online);
    this.#clock.after(GRACE_MS, () => this.#stopDevices((device) => !device.waiting));
    this.#clock.after(GRACE_MS + replyMs + 1000, () => this.#stop());
  }

  #close(): void {
    this.#closing = true;
    for (const end of this.#pauses) end();
  }

  #stopDevices(chosen: (device: FleetDevice) => boolean): void {
    for (const [device, round] of this.#devices) {
      if (!chosen(device)) continue;
      round?.abort();
      void device.stop();
    }
  }

  /** Says whether the run goes on afterwards. An AbortSignal would take quadratic time over thousands of listeners. */
  #pause(spanMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (): void => {
        cancel();
        this.#pauses.delete(end);
        resolve(!this.#closing);
      };
      const cancel = this.#clock.after(spanMs, end);
      this.#pauses.add(end);
      if (this.#closing) end();
    });
  }

  #think(random: () => number): Promise<boolean> {
    return this.#pause(this.#plan.thinkMs * (0.5 + random()));
  }

  async #runDevice(number: number): Promise<void> {
    const { devices, rampMs, scenario, seed } = this.#plan;
    if (!(await this.#pause((rampMs * (number - 1)) / devices))) return;
    const random = randomOf(seed, number);
    try {
      await (scenario ? this.#playScenario(scenario, number, random) : this.#ask(number, random));
    } catch (error) {
      const { code, message } = asVoxpinError(error);
      this.tally.fail(code, message);
    }
  }

  async #withDevice(
    number: number,
    job: (device: FleetDevice) => Promise<void>,
    round?: AbortController,
  ): Promise<void> {
    const device = await FleetDevice.open(profileOf(this.#plan, number), this.#shared);
    if (this.#closing) return;
    this.#devices.set(device, round);
    try {
      await job(device);
    } finally {
      await device.stop();
      this.#devices.delete(device);
    }
  }

  #ask(number: number, random: () => number): Promise<void> {
    const { questions, turns, durationMs, profile } = this.#plan;
    return this.#withDevice(number, async (device) => {
      if (!(await device.connect())) return;
      this.tally.counts.connected++;
      if (questions.length === 0) return void (await this.#pause(durationMs));
      for (let turn = 1; (await device.listening()) && !this.#closing; turn++) {
        const question = questions[Math.floor(random() * questions.length)] as Prompt;
        if (typeof question === 'string') device.type(fill(question, number, device.bridge.profile.clientId));
        else await device.speak(question);
        await device.turnOver;
        if (turn === turns || !(await this.#think(random))) break;
      }
      // A stream ends on time, with no wait for a reply.
      if (device.turnsFinished === 0 && profile.audio.listen !== 'open') this.#unfinished('a turn');
    });
  }

  /** A device whose work was cut off has shown nothing, however well the others did. */
  #unfinished(work: string): void {
    if (!this.#aborted)
      this.tally.fail('unfinished', `the run ended before a device had finished ${work}: is --duration too short?`);
  }

  /** A scenario expects a device as it starts, so each round has a new one. */
  async #playScenario(scenario: ScenarioWork, number: number, random: () => number): Promise<void> {
    const { turns } = this.#plan;
    const { prepareRound } = await import('./scenario-round.ts');
    for (let turn = 1; ; turn++) {
      const round = new AbortController();
      const job = async (device: FleetDevice): Promise<void> => {
        const play = prepareRound(scenario, device);
        if (!(await device.connect())) return;
        if (turn === 1) this.tally.counts.connected++;
        if (await play(round.signal)) this.tally.counts.scenariosPassed++;
        // Without a number of runs, the last is always at risk of meeting the end.
        else if (round.signal.aborted && (turn === 1 || Number.isFinite(turns))) this.#unfinished('the scenario');
        await device.turnOver;
      };
      await this.#withDevice(number, job, round);
      if (turn === turns || !(await this.#think(random))) return;
    }
  }
}
