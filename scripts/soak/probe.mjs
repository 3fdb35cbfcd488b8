// Preloaded under --expose-gc. On SIGURG it prints how much memory is still in use after a full collection.
process.on('SIGURG', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.stdout.write(`live ${heapUsed + external}\n`);
});
