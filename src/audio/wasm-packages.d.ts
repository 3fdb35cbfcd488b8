// These packages ship no types. Pointers are byte offsets into the module's heap.

declare module '@echogarden/speex-resampler-wasm' {
  export default function load(): Promise<{
    readonly HEAP16: Int16Array;
    readonly HEAPU32: Uint32Array;
    _malloc(bytes: number): number;
    _speex_resampler_init(channels: number, fromRate: number, toRate: number, quality: number, error: number): number;
    _speex_resampler_skip_zeros(state: number): number;
    _speex_resampler_get_input_latency(state: number): number;
    _speex_resampler_process_int(
      state: number,
      channel: number,
      input: number,
      inputLength: number,
      output: number,
      outputLength: number,
    ): number;
    _speex_resampler_destroy(state: number): void;
  }>;
}

declare module '@echogarden/fvad-wasm' {
  export default function load(): Promise<{
    readonly HEAP16: Int16Array;
    _malloc(bytes: number): number;
    _fvad_new(): number;
    _fvad_set_mode(state: number, mode: number): number;
    _fvad_set_sample_rate(state: number, sampleRate: number): number;
    _fvad_process(state: number, frame: number, length: number): number;
    _fvad_free(state: number): void;
  }>;
}
