// Bundles the extension and its webviews into dist/, or the tests into out/.

import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { build } from 'esbuild';

const shared = { bundle: true, logLevel: 'warning', jsx: 'automatic', jsxImportSource: 'preact' };
const node = { ...shared, platform: 'node', target: 'node20' };

function found(folder, pattern) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => pattern.test(name));
  return names.map((name) => join(folder, name));
}

function tests(outdir, entryPoints) {
  rmSync(outdir, { recursive: true, force: true });
  const external = ['playwright-core', 'happy-dom'];
  return build({ ...node, entryPoints, outdir, external, loader: { '.css': 'empty' } });
}

const targets = {
  unit() {
    const files = ['src', 'webview'].flatMap((folder) => found(folder, /\.test\.tsx?$/));
    const flat = (file) => file.replace(/\.tsx?$/, '').replace(/[\\/]/g, '-');
    return tests('out/unit', Object.fromEntries(files.map((file) => [flat(file), file])));
  },
  editor: () => tests('out/editor', found('test', /(\.test|benchmark)\.ts$/)),
  async product() {
    rmSync('dist', { recursive: true, force: true });
    const pages = found('webview', /^\w+[\\/]main\.tsx$/);
    await build({
      ...shared,
      entryPoints: Object.fromEntries(pages.map((page) => [page.split(/[\\/]/)[1], page])),
      outdir: 'dist',
      target: 'es2022',
      minify: true,
      loader: { '.ttf': 'file' },
    });
    await build({
      ...node,
      entryPoints: found('src', /^extension\.ts$/),
      outdir: 'dist',
      external: ['vscode'],
      minify: true,
      keepNames: true,
      define: { INSTALLED_FROM: JSON.stringify(process.env.ONYX_PROGRAM ?? '') },
    });
  },
};

await targets[process.argv[2] ?? 'product']();
