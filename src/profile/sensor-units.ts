/** The unit of a kernel channel's readings, and the factor that takes the kernel's own number there. */
interface ChannelUnit {
  readonly unit?: string;
  readonly factor: number;
}

type Units = Readonly<Record<string, readonly [unit: string, factor: number]>>;

/** By channel type, from the kernel's Documentation/ABI/testing/sysfs-class-hwmon. */
const HWMON: Units = {
  temp: ['°C', 1e-3],
  humidity: ['%', 1e-3],
  in: ['V', 1e-3],
  curr: ['A', 1e-3],
  power: ['W', 1e-6],
  energy: ['J', 1e-6],
  fan: ['RPM', 1],
};

/** By channel type, from Documentation/ABI/testing/sysfs-bus-iio. Any other type is left as the kernel gives it. */
const IIO: Units = {
  temp: ['°C', 1e-3],
  humidityrelative: ['%', 1e-3],
  voltage: ['V', 1e-3],
  current: ['A', 1e-3],
  power: ['W', 1e-3],
  pressure: ['kPa', 1],
  illuminance: ['lx', 1],
  distance: ['m', 1],
  resistance: ['Ω', 1],
  concentration: ['%', 1],
  massconcentration: ['µg/m³', 1],
  electricalconductivity: ['S/m', 1],
  accel: ['m/s²', 1],
  ph: ['pH', 1],
};

export const HWMON_TYPES = Object.keys(HWMON);

export type KernelSensor = { readonly type: 'w1' } | { readonly type: 'hwmon' | 'iio'; readonly channel: string };

export function channelUnitOf(sensor: KernelSensor): ChannelUnit {
  if (sensor.type === 'w1') return { unit: '°C', factor: 1e-3 };
  const type = /^[a-z]*/.exec(sensor.channel)?.[0];
  const [, [unit, factor] = [undefined, 1]] =
    Object.entries(sensor.type === 'hwmon' ? HWMON : IIO).find(([known]) => known === type) ?? [];
  return { unit, factor };
}

type Conversion = readonly [names: RegExp, scale: number, offset?: number];

/** From a channel's unit to each one that a profile may ask for. */
const CONVERSIONS: Readonly<Record<string, readonly Conversion[]>> = {
  '°C': [
    [/^(°?C|Celsius|度|摄氏度)$/i, 1],
    [/^(°?F|Fahrenheit)$/i, 1.8, 32],
    [/^K$/, 1, 273.15],
  ],
  '%': [
    [/^(%RH|RH|percent)$/i, 1],
    [/^ppm$/i, 1e4],
    [/^ppb$/i, 1e7],
  ],
  kPa: [
    [/^(hPa|mbar)$/i, 10],
    [/^Pa$/, 1000],
    [/^bar$/, 0.01],
  ],
  V: [[/^mV$/, 1000]],
  A: [[/^mA$/, 1000]],
  W: [
    [/^mW$/, 1000],
    [/^kW$/, 0.001],
  ],
  J: [
    [/^Wh$/, 1 / 3600],
    [/^kWh$/, 1 / 3_600_000],
  ],
  m: [
    [/^cm$/, 100],
    [/^mm$/, 1000],
  ],
  lx: [[/^lux$/i, 1]],
  Ω: [[/^ohms?$/i, 1]],
};

/** What takes a reading from one unit to another, or undefined where that is not known. */
export function conversionOf(from: string | undefined, to = from): { scale: number; offset: number } | undefined {
  const plain = (unit = ''): string => unit.replace(/[º˚]/, '°').normalize('NFKC').replaceAll(' ', '');
  if (from === undefined || plain(from).toLowerCase() === plain(to).toLowerCase()) return { scale: 1, offset: 0 };
  const [, scale, offset = 0] = CONVERSIONS[from]?.find(([names]) => names.test(plain(to))) ?? [];
  return scale === undefined ? undefined : { scale, offset };
}
