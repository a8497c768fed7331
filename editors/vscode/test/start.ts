import assert from 'node:assert/strict';
import manifest from '../package.json';
import { scenario } from './scenario';
import { until } from './workbench';

scenario('the first run shows the walkthrough, and trust is asked once', async (bench) => {
  await bench.page.locator('[data-step-id$="#install"] .codicon.complete').waitFor();
  await bench.pill('not trusted').waitFor({ state: 'hidden' });
  await until(async () => assert.match(await bench.exec('onyx', 'status'), /Folder: trusted/));
  await bench.look('walkthrough');
});

scenario('every command of the manifest exists', async (bench) => {
  const known = await bench.api(({ commands }) => commands.getCommands());
  const lacking = manifest.contributes.commands.filter(({ command }) => !known.includes(command));
  assert.deepEqual(lacking, []);
});
