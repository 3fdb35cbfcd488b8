import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { systemClock, Timer } from './clock.ts';
import { writeDuration } from './duration.ts';
import type { ErrorCode } from './error-codes.ts';
import { quote, VoxpinError } from './errors.ts';
import { killGroup } from './kill-group.ts';
import { redact } from './redact.ts';
import { isSecret } from './secrets.ts';

export interface ProgramOptions {
  /** In real time, whatever clock the caller runs on. */
  readonly timeoutMs: number;
  /** Its standard input. */
  readonly input?: string;
  /** Besides the few variables that every program gets, such as PATH. */
  readonly env?: Readonly<Record<string, string>>;
  /** Gives it our whole environment, secrets included. */
  readonly inheritsEnv?: boolean;
  readonly cwd?: string;
  /** How much it may print. 64 kB by default. */
  readonly maxBytes?: number;
  /** If given, these, the secrets in our environment and whatever has the form of one are blanked in what it printed. They always are in errors. */
  readonly secrets?: readonly string[];
  readonly signal?: AbortSignal;
}

/** Where things are, and who and where the user is. Any other variable may hold a secret. */
const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|XDG_\w+|(WAYLAND_)?DISPLAY|DBUS_SESSION_BUS_ADDRESS|PULSE_SERVER|STATE_DIRECTORY|SYSTEMROOT|PATHEXT|TEMP|USERPROFILE)$/i;
const MAX_COMPLAINT_LENGTH = 300;
/** A process that left the group can hold the pipes open after the program has exited. */
const DRAIN_MS = 200;

const running = new Set<ChildProcess>();

function killAll(): void {
  for (const child of running) killGroup(child);
}

function variables(): [string, string][] {
  // biome-ignore lint/style/noProcessEnv: a child would otherwise inherit all of it.
  return Object.entries(process.env) as [string, string][];
}

function hide(text: string, secrets: readonly string[] = []): string {
  const ours = variables().filter(([name, value]) => !/^(OLD)?PWD$/.test(name) && isSecret(name, value));
  return redact(text, [...secrets, ...ours.map(([, value]) => value)]);
}

function whyNotStarted(program: string, cwd = '.', { code }: NodeJS.ErrnoException): string {
  const path = resolve(cwd, program);
  if (code === 'EACCES') return `may not be run. Make it executable: chmod +x ${path}`;
  if (code !== 'ENOENT') return `could not start (${code})`;
  if (!existsSync(cwd)) return `cannot run in ${cwd}, which does not exist`;
  if (/\s/.test(program) && !existsSync(path))
    return 'was not found. Give a program and its arguments as a list: [a, b]';
  if (basename(program) === program) {
    return existsSync(path) ? `is not on the PATH. Write ./${program}` : 'is not installed, or not on the PATH';
  }
  return existsSync(path)
    ? 'names a missing interpreter in its #! line. Windows line endings cause this too'
    : `does not exist at ${path}`;
}

/**
 * Runs a program with no shell, and gives what it printed. Nothing in its process group outlives it, its time limit or this
 * process. Rejects with `program_failed`, `program_timeout` or, after an abort, `stopping`.
 */
export async function runProgram(command: readonly string[], options: ProgramOptions): Promise<string> {
  const text = (await runForBytes(command, options)).toString();
  return options.secrets ? hide(text, options.secrets) : text;
}

/** `runProgram` for output that is not text. Nothing in it is blanked. */
export function runForBytes([program = '', ...args]: readonly string[], options: ProgramOptions): Promise<Buffer> {
  const { timeoutMs, input, inheritsEnv, cwd, maxBytes = 65_536, secrets, signal } = options;
  const failure = (code: ErrorCode, problem: string, cause?: object): VoxpinError =>
    new VoxpinError(code, `${basename(program)} ${problem}`, { cause });
  const run = new Promise<Buffer>((succeed, reject) => {
    if (signal?.aborted) throw failure('stopping', 'was stopped');
    const inherited = variables().filter(([name]) => inheritsEnv || INHERITED.test(name));
    const env = { ...Object.fromEntries(inherited), ...options.env };
    const child = spawn(program, args, { cwd, env, detached: true, windowsHide: true });
    const timer = new Timer(systemClock);
    const printed: Buffer[] = [];
    let printedBytes = 0;
    let complaint = '';

    const finish = (error?: Error): void => {
      if (!running.delete(child)) return;
      if (running.size === 0) process.off('exit', killAll);
      timer.clear();
      signal?.removeEventListener('abort', abort);
      if (child.exitCode === null && child.signalCode === null) killGroup(child);
      for (const pipe of child.stdio ?? []) pipe?.destroy();
      if (error) reject(error);
      else succeed(Buffer.concat(printed));
    };
    const abort = (): void => finish(failure('stopping', 'was stopped'));
    // Some programs complain on standard output. Output that holds a zero byte is not text.
    const withOutput = (problem: string): string => {
      const output = Buffer.concat(printed);
      const text = complaint.trim() || (output.includes(0) ? '' : output.toString().trim());
      const said = hide(text, secrets).slice(-MAX_COMPLAINT_LENGTH);
      return said ? `${problem}: ${quote(said, 2 * MAX_COMPLAINT_LENGTH)}` : problem;
    };
    const late = (): void =>
      finish(failure('program_timeout', withOutput(`did not finish within ${writeDuration(timeoutMs)}`)));
    const exited = (): void => {
      const how = child.signalCode ? `was ended by ${child.signalCode}` : `exited with code ${child.exitCode}`;
      finish(child.exitCode === 0 ? undefined : failure('program_failed', withOutput(how)));
    };

    if (running.add(child).size === 1) process.on('exit', killAll);
    signal?.addEventListener('abort', abort);
    timer.set(timeoutMs, late);
    child.on('error', finish);
    child.on('close', exited).on('exit', () => {
      killGroup(child);
      if (running.has(child)) timer.set(DRAIN_MS, () => setImmediate(exited));
    });
    // The pipes are missing if this process has run out of descriptors.
    child.stdout?.on('data', (chunk: Buffer) => {
      printed.push(chunk);
      printedBytes += chunk.length;
      if (printedBytes > maxBytes) finish(failure('program_failed', `printed more than ${maxBytes} bytes`));
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      complaint = (complaint + text).slice(-maxBytes);
    });
    // A program that exits without reading is judged by its exit code.
    child.stdin?.on('error', () => {}).end(input);
  });
  // Node throws some failures to start, and emits others.
  return run.catch((error) => {
    if (error instanceof VoxpinError) throw error;
    // Node's own error lists the arguments, which may hold secrets.
    throw failure('program_failed', whyNotStarted(program, cwd, error), { code: error.code });
  });
}
