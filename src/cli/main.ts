#!/usr/bin/env node
import { asVoxpinError } from '../core/errors.ts';
import { runProgram } from './program.ts';
import { exitCodeFor, printFailure } from './terminal.ts';

function fail(error: unknown): void {
  printFailure(error);
  process.exitCode = exitCodeFor(asVoxpinError(error));
}

// Exiting through `process.exit` runs the `exit` listeners that put outputs to their safe values.
process.on('uncaughtException', (error) => {
  fail(error);
  process.exit();
});
// A reader such as `head` may close the pipe: that asks us to stop, as Ctrl-C does.
process.stdout.on('error', () => process.emit('SIGTERM') || process.exit());

await runProgram(process.argv.slice(2)).catch(fail);
process.stdout.write('', () => process.exit());
