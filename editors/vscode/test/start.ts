import assert from 'node:assert/strict';
import { scenario } from './scenario';

scenario('the first run shows the walkthrough and the pills', async (bench) => {
  await bench.page.getByRole('heading', { name: 'Get started with Onyx' }).waitFor();
  await bench.pill('scripted').waitFor();
  assert.match(await bench.exec('onyx', 'status'), /AI: on/);
});
