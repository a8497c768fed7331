import assert from 'node:assert/strict';
import { scenario } from './scenario';
import { until, type Workbench } from './workbench';

const PRICE = 'def price(item):\n    return item.cost\n';
const block = (path: string, code: string) => `\`\`\`python:${path}\n${code}\`\`\`\n`;

async function fromLightBulb({ page }: Workbench, title: string): Promise<void> {
  const row = page.locator('.action-widget .monaco-list-row', { hasText: title });
  await until(async () => {
    // Just after the selection has moved, the editor drops the request.
    if (await row.isHidden()) await page.keyboard.press('Control+.');
    await row.waitFor({ timeout: 1000 });
  });
  await row.hover({ force: true }); // The menu ignores the mouse until it has moved.
  await row.click();
}

scenario('a selection is edited by instruction', async (bench) => {
  const typed = PRICE.replace('(item)', '(item) -> float');
  bench.write({ 'typed.py': PRICE });
  bench.model.reply(block('typed.py', typed));
  await bench.open('typed.py', 0, 0, 2, 0);
  await bench.page.keyboard.press('Control+i');
  await bench.page.getByPlaceholder('What should change?').waitFor();
  await bench.look('inline-edit');
  await bench.answer('Edit lines 1-2', 'Add a return type');
  await bench.page
    .locator('.monaco-diff-editor .codelens-decoration a', { hasText: 'Keep' })
    .click();
  await until(() => bench.read('typed.py') === typed);
  assert.match(bench.model.prompt, /Add a return type/);
});

scenario('the light bulb fixes a problem, and explains a selection', async (bench) => {
  bench.write({ 'bulb.py': PRICE });
  await bench.open('bulb.py', 1, 17);
  await bench.api(({ languages, window, Diagnostic, Range }) => {
    const problem = new Diagnostic(new Range(1, 16, 1, 20), 'Item has no attribute cost');
    languages.createDiagnosticCollection().set(window.activeTextEditor!.document.uri, [problem]);
  });
  await bench.page.locator('.squiggly-error').waitFor();
  bench.model.reply('It is called price.');
  await fromLightBulb(bench, 'Fix with Onyx: Item has no attribute cost');
  const chat = await bench.webview('chat');
  await chat.getByText('It is called price.').waitFor();
  assert.match(bench.model.prompt, /Item has no attribute cost/);

  bench.model.reply('It reads a field.');
  await bench.open('bulb.py', 0, 0, 2, 0);
  await fromLightBulb(bench, 'Explain with Onyx');
  await chat.getByText('It reads a field.').waitFor();
  assert.match(bench.model.prompt, /Explain lines 1-2/);
  await bench.look('light-bulb');
});

scenario("the editor's menu generates tests", async (bench) => {
  const { page } = bench;
  bench.write({ 'price.py': PRICE });
  bench.model.reply('```python\ndef test_price():\n    assert price(Item(2)) == 2\n```\n');
  await bench.open('price.py', 0, 0, 2, 0);
  await page
    .locator('.view-line', { hasText: 'item.cost' })
    .getByText('return')
    .click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Onyx', exact: true }).hover();
  await bench.menu('Generate Tests for Selection');
  await page.getByRole('tab', { name: /test_price\.py \(Proposed\)/ }).waitFor();
});
