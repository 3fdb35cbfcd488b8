import fc from 'fast-check';

/** `FUZZ_RUNS=100000 FUZZ_SEED=2 npx vitest run fuzz` makes a long campaign of these tests. */
export const RUNS = Number(process.env.FUZZ_RUNS ?? 500);
export const SEED = Number(process.env.FUZZ_SEED ?? 1);
export const PATIENT = { timeout: 60_000 + RUNS * 50 };
export const campaign = (scale = 1) => ({ seed: SEED, numRuns: Math.ceil(RUNS * scale) });

export const FAULTS_OF_OURS =
  /Cannot read prop|is not a function|is not iterable|Cannot destructure|out of range|Invalid (typed )?array/;

export const INHERITED = ['__proto__', 'constructor', 'toString', 'length'];
const ODD = [
  null,
  true,
  false,
  0,
  -1,
  0.5,
  1,
  2 ** 31,
  2 ** 53,
  1e308,
  '',
  ' ',
  '0',
  'A',
  '\0',
  '\ud800',
  [],
  {},
  [null],
];

export const oddValue = fc.oneof(
  { arbitrary: fc.constantFrom(...ODD, ...INHERITED, 'x'.repeat(70_000)), weight: 5 },
  { arbitrary: fc.jsonValue({ maxDepth: 1 }), weight: 1 },
);

/** Changes to bytes. `at` is taken modulo their length. */
export const byteEdits = fc.array(
  fc.record({
    at: fc.nat(),
    remove: fc.constantFrom(0, 1, 1, 1, 2, 4, Number.MAX_SAFE_INTEGER),
    insert: fc.array(fc.oneof(fc.constantFrom(0, 1, 0x7f, 0x80, 0xff), fc.nat(255)), { maxLength: 4 }),
  }),
  { minLength: 1, maxLength: 3 },
);

export function edited(bytes, edits, within = Number.POSITIVE_INFINITY) {
  return edits.reduce((before, { at, remove, insert }) => {
    const start = at % Math.min(before.length + 1, within);
    return Buffer.concat([before.subarray(0, start), Buffer.from(insert), before.subarray(start + remove)]);
  }, Buffer.from(bytes));
}

/** The bytes in pieces of these sizes, over and over. */
export function* pieces(bytes, sizes) {
  for (let at = 0, index = 0; at < bytes.length; at += sizes[index++ % sizes.length]) {
    yield bytes.subarray(at, at + sizes[index % sizes.length]);
  }
}

export const pieceSizes = fc.array(fc.integer({ min: 1, max: 80 }), { minLength: 1, maxLength: 4 });

/** Every place in a JSON value, as its holder and its key. */
export function placesIn(value) {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}
