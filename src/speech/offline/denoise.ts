const SIZE = 512;
const HOP = SIZE / 2;
/** The square root of a Hann window: applied on the way in and on the way out, overlapping frames add up to one. */
const WINDOW = Float32Array.from({ length: SIZE }, (_, index) => Math.sin((Math.PI * index) / SIZE));
const COSINES = Float32Array.from({ length: HOP }, (_, index) => Math.cos((Math.PI * index) / HOP));
const SINES = Float32Array.from({ length: HOP }, (_, index) => -Math.sin((Math.PI * index) / HOP));
/** How much of a band's estimate comes from the frame before, which keeps the noise that is left from twittering. */
const MEMORY = 0.85;
const MIN_GAIN = 0.2;

/** The Fourier transform, in place. Swapping the two arguments gives the inverse, times SIZE. */
function transform(real: Float32Array, imaginary: Float32Array): void {
  for (let index = 1, reversed = 0; index < SIZE; index++) {
    let bit = HOP;
    for (; reversed & bit; bit >>= 1) reversed ^= bit;
    reversed ^= bit;
    if (index >= reversed) continue;
    const [x, y] = [real[index] as number, imaginary[index] as number];
    real[index] = real[reversed] as number;
    imaginary[index] = imaginary[reversed] as number;
    real[reversed] = x;
    imaginary[reversed] = y;
  }
  for (let half = 1; half < SIZE; half *= 2) {
    for (let step = 0; step < half; step++) {
      const cosine = COSINES[(step * HOP) / half] as number;
      const sine = SINES[(step * HOP) / half] as number;
      for (let a = step, b = step + half; a < SIZE; a += 2 * half, b += 2 * half) {
        const x = (real[b] as number) * cosine - (imaginary[b] as number) * sine;
        const y = (real[b] as number) * sine + (imaginary[b] as number) * cosine;
        real[b] = (real[a] as number) - x;
        imaginary[b] = (imaginary[a] as number) - y;
        real[a] = (real[a] as number) + x;
        imaginary[a] = (imaginary[a] as number) + y;
      }
    }
  }
}

/** The spectrum of each frame that starts from `first` to `last`. The arrays are reused. */
function* spectra(samples: Int16Array, first: number, last: number): Generator<[Float32Array, Float32Array, number]> {
  const [real, imaginary] = [new Float32Array(SIZE), new Float32Array(SIZE)];
  for (let start = first; start <= last; start += HOP) {
    for (let index = 0; index < SIZE; index++) real[index] = (samples[start + index] ?? 0) * (WINDOW[index] as number);
    transform(real, imaginary.fill(0));
    yield [real, imaginary, start];
  }
}

/** A Wiener filter that takes out of `speech` the steady sound of which `noise`, at least 32 ms long, is a sample. */
export function denoise(speech: Int16Array, noise: Int16Array): Float32Array {
  const noisePower = new Float32Array(SIZE).fill(1);
  const frames = Math.floor(noise.length / HOP) - 1;
  for (const [real, imaginary] of spectra(noise, 0, noise.length - SIZE)) {
    for (let band = 0; band < SIZE; band++) {
      const power = (real[band] as number) ** 2 + (imaginary[band] as number) ** 2;
      noisePower[band] = (noisePower[band] as number) + power / frames;
    }
  }

  const clean = new Float32Array(speech.length);
  const lastRatio = new Float32Array(SIZE);
  for (const [real, imaginary, start] of spectra(speech, -HOP, speech.length)) {
    for (let band = 0; band < SIZE; band++) {
      const [x, y] = [real[band] as number, imaginary[band] as number];
      const observed = (x * x + y * y) / (noisePower[band] as number);
      const ratio = MEMORY * (lastRatio[band] as number) + (1 - MEMORY) * Math.max(0, observed - 1);
      const gain = Math.max(MIN_GAIN, ratio / (1 + ratio));
      lastRatio[band] = gain * gain * observed;
      real[band] = x * gain;
      imaginary[band] = y * gain;
    }
    transform(imaginary, real);
    for (let index = Math.max(0, -start); index < Math.min(SIZE, clean.length - start); index++) {
      const part = ((real[index] as number) * (WINDOW[index] as number)) / SIZE;
      clean[start + index] = (clean[start + index] as number) + part;
    }
  }
  return clean;
}
