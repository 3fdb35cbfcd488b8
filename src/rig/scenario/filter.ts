import { quote, VoxpinError } from '../../core/errors.ts';

/** The scenarios that have `filter` in their name or path, in any case. Throws if there is none. */
export function filterScenarios<T extends { name: string; file: string }>(scenarios: readonly T[], filter = ''): T[] {
  const chosen = scenarios.filter(({ name, file }) => `${name}\n${file}`.toLowerCase().includes(filter.toLowerCase()));
  if (chosen.length > 0) return chosen;
  throw new VoxpinError('no_scenarios', `no scenario has ${quote(filter)} in its name or path`);
}
