/** An electrical level. Inversion belongs to whoever uses the line. */
export type Level = 0 | 1;

export interface OutputLine {
  /** Synchronous, so that safe values can be written while the process is exiting. */
  write(level: Level): void;
}

export interface InputOptions {
  readonly bias: 'pull-up' | 'pull-down' | 'none';
  /** A new level counts once it has been steady this long. */
  readonly debounceMs: number;
}

export interface InputLine {
  read(): Level;
}

export interface PwmOptions {
  readonly periodNs: number;
  readonly dutyNs: number;
}

export interface PwmChannel {
  /** Sets how long the output is high in each period, in whole nanoseconds. Synchronous, like `OutputLine.write`. */
  write(dutyNs: number): void;
}

/**
 * One GPIO chip and one PWM chip. A claim rejects with a VoxpinError that gives the remedy when the line or channel
 * does not exist (`no_such_line`), is taken (`line_busy`) or may not be used.
 */
export interface Pins {
  /** The line never shows any other level on its way to `initial`. */
  claimOutput(line: number, initial: Level): Promise<OutputLine>;
  claimInput(line: number, options: InputOptions, onEdge: (level: Level) => void): Promise<InputLine>;
  claimPwm(channel: number, options: PwmOptions): Promise<PwmChannel>;
  /** Frees every claim and writes nothing. */
  close(): Promise<void>;
}
