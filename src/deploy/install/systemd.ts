import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Clock, sleep } from '../../core/clock.ts';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { ONLINE } from '../service/status-text.ts';

export const UNIT = 'voxpin.service';
/** Longer than the unit's own limits for starting and stopping. */
const COMMAND_TIMEOUT_MS = 120_000;
const POLL_MS = 100;
/** A version that connects and then crashes is not healthy. */
const SETTLE_MS = 1000;

export interface Health {
  readonly timeoutMs: number;
  /** Whether running is enough, with or without a session. */
  readonly allowOffline: boolean;
}

export interface UnitState {
  readonly active: string;
  readonly pid: string;
  readonly status: string;
  readonly restarts: string;
}

export async function runTool(program: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { timeout: COMMAND_TIMEOUT_MS })).stdout;
  } catch (cause) {
    const reason = (cause as { stderr?: string }).stderr?.trim() || messageOf(cause);
    throw new VoxpinError('install_failed', `${program} ${args[0]} failed: ${reason}`, { cause });
  }
}

/** The service, as the running systemd has it. */
export class Systemd {
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async state(): Promise<UnitState> {
    const text = await runTool('systemctl', 'show', '--property=ActiveState,MainPID,StatusText,NRestarts', UNIT);
    const field = (name: string): string => new RegExp(`^${name}=(.*)`, 'm').exec(text)?.[1] ?? '';
    return {
      active: field('ActiveState'),
      pid: field('MainPID'),
      status: field('StatusText'),
      restarts: field('NRestarts'),
    };
  }

  /** Says whether it was running, or trying to. */
  async stop(): Promise<boolean> {
    if (['inactive', 'failed'].includes((await this.state()).active)) return false;
    await runTool('systemctl', 'stop', UNIT);
    return true;
  }

  async reload(): Promise<void> {
    await runTool('systemctl', 'daemon-reload');
  }

  /** Applies the udev rules to the chips that are there already. A container has no udev, and needs none. */
  async openDevices(): Promise<void> {
    const chips = ['--subsystem-match=gpio', '--subsystem-match=pwm'];
    await runTool('udevadm', 'control', '--reload')
      .then(() => runTool('udevadm', 'trigger', '--settle', ...chips))
      .catch(() => {});
  }

  /** Starts it unless it runs. Gives undefined once it is healthy, else what is wrong. */
  async start({ timeoutMs, allowOffline }: Health): Promise<string | undefined> {
    await this.reload();
    if (
      await runTool('systemctl', 'start', UNIT).then(
        () => false,
        () => true,
      )
    )
      return 'it did not start';
    const deadline = this.#clock.now() + timeoutMs;
    const { pid } = await this.state();
    for (let unwellAt = this.#clock.now(); this.#clock.now() - unwellAt < SETTLE_MS; ) {
      await sleep(this.#clock, POLL_MS);
      const state = await this.state();
      if (state.active !== 'active' || state.pid !== pid) return 'it stopped soon after it started';
      if (allowOffline || state.status === ONLINE) continue;
      unwellAt = this.#clock.now();
      if (unwellAt > deadline) {
        return `it had no session after ${timeoutMs / 1000} s (${state.status}). --allow-offline accepts that`;
      }
    }
    return undefined;
  }

  async logSince(time: Date): Promise<string[]> {
    const since = `--since=@${Math.floor(+time / 1000)}`;
    const text = await runTool('journalctl', `--unit=${UNIT}`, since, '--lines=15', '--output=cat').catch(() => '');
    return text.split('\n').filter(Boolean);
  }
}
