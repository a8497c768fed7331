import assert from 'node:assert/strict';
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { Panel } from './chatPanel';
import { scenario } from './scenario';
import { until, type Workbench } from './workbench';

const STARTER = process.env.STARTER_MODEL;
const skip = !STARTER && 'STARTER_MODEL does not name a GGUF file';

async function useStarter(bench: Workbench): Promise<void> {
  await bench.exec('onyx', 'config', 'set', 'onyx.plugins.disabled', '["scripted"]');
  await bench.set('onyxcode.ai.model', STARTER);
  await bench.set('onyxcode.chat.temperature', 0);
  await bench.execute('onyxcode.restart');
  await bench.pill('granite').waitFor();
}

scenario(
  'the real starter writes ghost text, and an edit that is kept',
  async (bench) => {
    const { page } = bench;
    await useStarter(bench);

    bench.write({ 'sums.py': 'def add(a, b):\n    return ', 'limits.py': 'MAX_ITEMS = 10\n' });
    await bench.open('sums.py', 1, 11);
    await bench.execute('editor.action.inlineSuggest.trigger');
    await page.locator('.ghost-text-decoration').first().waitFor();
    await page.keyboard.press('Tab');
    await until(async () => assert.match((await bench.text())!, /return a ?\+ ?b/));

    await bench.open('limits.py');
    await (await Panel.open(bench)).send('In limits.py, change MAX_ITEMS from 10 to 20.');
    await page.locator('.monaco-diff-editor .codelens-decoration a', { hasText: 'Keep' }).click();
    await until(() => assert.match(bench.read('limits.py'), /MAX_ITEMS = 20/));
    await bench.look('starter');
  },
  skip,
);

scenario(
  'a model is added from a file, compared with the starter, and removed',
  async (bench) => {
    const file = join(bench.scratch, 'twin.gguf');
    copyFileSync(STARTER!, file);
    await useStarter(bench);
    await bench.set('onyxcode.chat.maxTokens', 64);
    await bench.execute('onyxcode.browseModels');
    const models = await bench.webview('models');
    await models.getByRole('tab', { name: 'Models' }).click();
    await models.getByRole('button', { name: 'Add from a file' }).click();
    await bench.chooseFile(file);
    const card = models.getByRole('listitem', { name: 'twin' });
    await card.waitFor();

    const panel = await Panel.open(bench);
    await panel.send(`/compare -m twin -m ${STARTER} What is a list?`);
    const answer = panel.frame.locator('.candidate', { hasText: 'twin' });
    await answer.getByRole('button', { name: /^Keep/ }).waitFor();
    await bench.look('compare');
    await answer.getByRole('button', { name: /^Keep/ }).click();
    await panel.frame
      .locator('.chat:not(.busy) .question', { hasText: /^What is a list/ })
      .waitFor();

    await card.getByRole('button', { name: 'Remove twin' }).click();
    await bench.confirm('Remove');
    await card.waitFor({ state: 'detached' });
    assert.ok(existsSync(file), 'a file that the user added is theirs');
    await bench.execute('workbench.view.explorer');
  },
  skip,
);
