/** Builds the browser panel's page, Preact included, into the package. */
import { build } from 'esbuild';
import { packageFile } from '../src/core/package-file.ts';
import { PAGE_FOLDER } from '../src/panel/http.ts';

await build({
  absWorkingDir: packageFile('src/panel/page'),
  entryPoints: ['index.html', 'style.css', 'main.tsx', 'capture-worklet.ts'],
  outdir: packageFile(PAGE_FOLDER),
  loader: { '.html': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome111', 'firefox115', 'safari16.4'],
  banner: { js: '/*! Includes Preact and Preact Signals: MIT licence, copyright Jason Miller and the Preact team. */' },
});
