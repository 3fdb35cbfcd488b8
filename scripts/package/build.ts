/**
 * Bundles the command line into dist/bundle, which starts far sooner than hundreds of separate modules do.
 * `voxpin bundle` picks a board's files from it, so a board runs the very code that was tested.
 */
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type BuildOptions, build, type Metafile } from 'esbuild';
import { packageFile } from '../../src/core/package-file.ts';
import {
  BUNDLE_FOLDER,
  type CodeGraph,
  ENTRIES,
  GRAPH_FILE,
  LICENCE_NAME,
  LICENCES_FILE,
  UNBUNDLED,
} from '../../src/deploy/code-graph.ts';
import { deviceInOneChunk } from './device-chunk.ts';
import { withLazyBuiltins, withLazyFsPromises, withoutBrowserShims } from './lean-imports.ts';
import { leanKoffi } from './lean-koffi.ts';
import { leanMqtt } from './lean-mqtt.ts';

/** Node keeps quiet about what packages in node_modules do, such as MQTT.js's `url.parse`, but cannot tell once they are bundled. */
const QUIET = 'process.noDeprecation||=true;';
/** The panel's page is built apart, and goes in the same archives. */
const IN_THE_PAGE = ['node_modules/preact', 'node_modules/@preact/signals', 'node_modules/@preact/signals-core'];

function graphOf({ outputs }: Metafile): CodeGraph {
  return Object.fromEntries(
    Object.entries(outputs).map(([file, { entryPoint, imports }]) => [
      basename(file),
      { source: entryPoint, imports: imports.filter(({ external }) => !external).map(({ path }) => basename(path)) },
    ]),
  );
}

function licencesOf({ inputs }: Metafile): string {
  const folders = new Set(
    [...Object.keys(inputs), ...IN_THE_PAGE].flatMap(
      (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
    ),
  );
  const sections = [...folders].map(packageFile).map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const files = readdirSync(folder).filter((file) => LICENCE_NAME.test(file));
    const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
    return [`==== ${name} ${version} (${license}) ====`, ...texts].join('\n\n');
  });
  return `${sections.sort().join('\n\n')}\n`;
}

const options = {
  absWorkingDir: packageFile(''),
  entryPoints: ENTRIES,
  outdir: BUNDLE_FOLDER,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // node-record-lpcm16 is for macOS and Windows, and loads its recorders by a computed path. serialport is optional.
  external: [...Object.keys(UNBUNDLED).filter((name) => name !== 'koffi'), 'node-record-lpcm16', 'serialport'],
  plugins: [leanMqtt, leanKoffi, withoutBrowserShims, withLazyFsPromises],
  banner: { js: QUIET },
  // Names stay, so that a stack in the journal can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: 'none',
  preserveSymlinks: true,
  metafile: true,
} satisfies BuildOptions;

rmSync(packageFile(BUNDLE_FOLDER), { recursive: true, force: true });
const draft = await build({ ...options, write: false });
const { metafile } = await build({ ...options, plugins: [...options.plugins, deviceInOneChunk(draft.metafile)] });
for (const file of Object.keys(metafile.outputs).map(packageFile)) {
  writeFileSync(file, withLazyBuiltins(readFileSync(file, 'utf8')));
}
writeFileSync(packageFile(GRAPH_FILE), JSON.stringify(graphOf(metafile)));
writeFileSync(packageFile(LICENCES_FILE), licencesOf(metafile));
