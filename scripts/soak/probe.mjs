// Preloaded under --expose-gc. On SIGUSR2 it prints how much memory is still in use after a full collection.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.stdout.write(`live ${heapUsed + external}\n`);
});
