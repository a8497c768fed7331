import assert from 'node:assert/strict';
import { Panel } from './chatPanel';
import { scenario } from './scenario';
import { until } from './workbench';

const STARTER = process.env.STARTER_MODEL;
const skip = !STARTER && 'STARTER_MODEL does not name a GGUF file';

scenario(
  'the real starter writes ghost text, and an edit that is kept',
  async (bench) => {
    const { page } = bench;
    await bench.exec('onyx', 'config', 'set', 'onyx.plugins.disabled', '["scripted"]');
    await bench.set('onyxcode.ai.model', STARTER);
    await bench.set('onyxcode.chat.temperature', 0);
    await bench.execute('onyxcode.restart');
    await bench.pill('granite').waitFor();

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
