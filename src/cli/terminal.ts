import { asVoxpinError, type VoxpinError } from '../core/errors.ts';

/** Text from the network, made one harmless line: no control character, escape sequence or direction override survives. */
export function printable(text: string): string {
  return text.replace(/[\t\r\n\u2028\u2029]+/g, ' ').replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

export function exitCodeFor({ code }: VoxpinError): 1 | 2 {
  return code === 'usage' || code === 'bad_file' ? 2 : 1;
}

/** One line, or one for each fault of a bad file. Only a bug of ours shows its stack. */
export function printFailure(error: unknown): void {
  const { code, message, cause } = asVoxpinError(error);
  const text = code === 'internal' && cause instanceof Error ? (cause.stack ?? message) : message;
  const lines = code === 'internal' || code === 'bad_file' ? text.split('\n') : [text];
  process.stderr.write(lines.map((line) => `voxpin: ${printable(line)}\n`).join(''));
}
