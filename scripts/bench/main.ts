/** Runs the suites named on the command line, or all of them, one at a time. Exits 1 if a target is missed. */
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { basename } from 'node:path';
import type { Figure, Suite } from './figures.ts';

function row({ name, value, unit, atMost }: Figure): string {
  const verdict = atMost === undefined ? '' : `${value <= atMost ? 'meets' : 'MISSES'} ${atMost}`;
  return `  ${name.padEnd(68)} ${String(Number(value.toPrecision(3))).padStart(8)} ${unit.padEnd(4)} ${verdict}`;
}

const known = readdirSync(new URL('./suites', import.meta.url)).map((file) => basename(file, '.ts'));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = chosen.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no suite "${unknown}". Choose from: ${known.join(', ')}`);
  process.exit(2);
}

console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}`);
let missed = false;
for (const name of chosen) {
  console.log(`\n${name}`);
  const { measure } = (await import(`./suites/${name}.ts`)) as { measure: Suite };
  for (const figure of await measure()) {
    console.log(row(figure));
    missed ||= figure.atMost !== undefined && !(figure.value <= figure.atMost);
  }
}
process.exit(missed ? 1 : 0);
