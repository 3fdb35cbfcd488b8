import { type Browser, chromium } from 'playwright-core';

/** Debian's Chromium, kept off the network. With `microphone`, that WAV file is what it hears, once. */
export function launchChromium(executablePath: string, microphone?: string): Promise<Browser> {
  const fake = [
    '--use-fake-ui-for-media-stream',
    '--use-fake-device-for-media-stream',
    `--use-file-for-fake-audio-capture=${microphone}%noloop`,
  ];
  return chromium.launch({ executablePath, args: ['--disable-quic', ...(microphone ? fake : [])] });
}
