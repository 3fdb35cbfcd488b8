import fc from 'fast-check';

/** A sentence, and the one thing that it may move. */
export interface Request {
  readonly text: string;
  readonly actuator: string;
  readonly value: boolean | number;
}

/** Each kind's share of the faults. The first group strikes one device, the second every device of a site. */
const OWN_FAULTS = { 'device link cut': 27, 'device link black-holed': 24, 'recorder killed': 20, interrupted: 14 };
const SHARED_FAULTS = {
  'broker killed': 3,
  'platform or agent killed': 6,
  'platform link cut': 2,
  'platform link black-holed': 1,
  'agent link cut': 2,
  'agent link black-holed': 1,
};

export type SharedKind = keyof typeof SHARED_FAULTS;
export type FaultKind = keyof typeof OWN_FAULTS | SharedKind;

export interface Fault {
  readonly kind: FaultKind;
  /** How far into its turn it strikes, as a share of the time that such a turn takes. Below 0 it comes first. */
  readonly at: number;
  readonly lastsMs: number;
}

export interface Step {
  /** The voice cannot speak Chinese, so a `quick` turn is over as soon as its text has come. */
  readonly way: 'quick' | 'typed' | 'spoken';
  readonly request: Request;
  /** What is spoken over the reply, if the fault is an interruption. */
  readonly instead: Request;
  readonly fault?: Fault;
}

export const ACTUATORS = {
  light: { type: 'switch', line: 17 },
  fan: { type: 'switch', line: 27 },
  brightness: { type: 'dimmer', pwm: 0 },
};

export const ENGLISH: readonly Request[] = ['light', 'fan'].flatMap((actuator) =>
  [true, false].map((value) => ({ text: `turn ${value ? 'on' : 'off'} the ${actuator}`, actuator, value })),
);

export function isShared(kind: FaultKind): kind is SharedKind {
  return kind in SHARED_FAULTS;
}

function weighted<T extends string>(weights: Readonly<Record<T, number>>): fc.Arbitrary<T> {
  return fc.oneof(
    ...Object.entries<number>(weights).map(([key, weight]) => ({ arbitrary: fc.constant(key as T), weight })),
  );
}

const draw = fc.record({
  calmWay: weighted({ quick: 90, typed: 8, spoken: 2 }),
  // Slow turns offer a fault more states to strike in.
  struckWay: weighted({ quick: 50, typed: 30, spoken: 20 }),
  english: fc.constantFrom(...ENGLISH),
  instead: fc.constantFrom(...ENGLISH),
  level: fc.nat(100),
  kind: weighted({ ...OWN_FAULTS, ...SHARED_FAULTS }),
  percent: fc.integer({ min: -20, max: 100 }),
  // One in ten outlasts the keep-alive.
  lastsMs: fc.oneof(
    { arbitrary: fc.nat(1000), weight: 9 },
    { arbitrary: fc.integer({ min: 3000, max: 5000 }), weight: 1 },
  ),
  lot: fc.nat(),
});

/** The same seed gives the same steps. Which device takes which is left to their pace. */
export function planSteps(turns: number, faults: number, seed: number): Step[] {
  const draws = fc.sample(draw, { seed, numRuns: turns, unbiased: true });
  const struck = new Set(draws.toSorted((a, b) => a.lot - b.lot).slice(0, faults));
  return draws.map((drawn) => {
    const { calmWay, struckWay, english, instead, level, kind, percent, lastsMs } = drawn;
    const fault = struck.has(drawn) ? { kind, at: percent / 100, lastsMs } : undefined;
    const way = !fault ? calmWay : kind === 'interrupted' ? 'typed' : struckWay;
    const request = way === 'quick' ? { text: `把亮度调到${level}`, actuator: 'brightness', value: level } : english;
    return { way, request, instead, fault };
  });
}
