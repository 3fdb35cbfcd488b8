import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { packageFile } from '../../src/core/package-file.ts';
import { findProgram } from '../../test/support/needs.ts';

/** Paths on this machine, by their path in the guest. */
type Contents = Record<string, string>;

function withLibraries(programs: Contents): Contents {
  const libraries = Object.values(programs).flatMap(
    (program) => spawnSync('ldd', [program], { encoding: 'utf8' }).stdout.match(/\/\S+(?= \(0x)/g) ?? [],
  );
  return { ...programs, ...Object.fromEntries(libraries.map((path) => [path, path])) };
}

/** The package as a user would have it: the built files and no development dependency. */
function product(): Contents {
  const lock: { packages: Record<string, { dev?: true }> } = JSON.parse(
    readFileSync(packageFile('package-lock.json'), 'utf8'),
  );
  const dependencies = Object.entries(lock.packages)
    .filter(([path, { dev }]) => !dev && path.lastIndexOf('node_modules/') === 0)
    .map(([path]) => path);
  const paths = ['package.json', 'dist', 'device', ...dependencies].filter((path) => existsSync(packageFile(path)));
  return Object.fromEntries(paths.map((path) => [`/app/${path}`, packageFile(path)]));
}

/** Packs Node, Mosquitto, the built product and the given check files into an archive in `work`, and returns its path. */
export function buildInitramfs(work: string, kernel: string, checks: readonly string[]): string {
  const root = join(work, 'root');
  const contents: Contents = {
    '/init': packageFile('scripts/kernel/guest/init'),
    '/modules': join(kernel, 'modules'),
    ...withLibraries({
      '/bin/busybox': findProgram('busybox'),
      '/usr/bin/mosquitto': findProgram('mosquitto'),
      '/usr/bin/node': process.execPath,
    }),
    ...product(),
  };
  for (const [path, source] of Object.entries(contents)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(source, join(root, path));
  }
  buildSync({
    stdin: { contents: checks.map((file) => `import ${JSON.stringify(file)};`).join('\n'), resolveDir: work },
    // Two folders deep, like the modules in it that find the package's files from their own path.
    outfile: join(root, 'app/scripts/kernel/checks.js'),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });

  const files = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((path) => !/\.(map|ts|md)$/.test(path));
  const archive = join(work, 'initramfs.cpio');
  const options = ['--create', '--format=newc', '--dereference', '--owner=0:0', '--quiet', '--block-size=2048'];
  execFileSync('cpio', [...options, '-O', archive], { cwd: root, input: files.sort().join('\n') });
  return archive;
}
