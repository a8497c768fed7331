import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Panel } from './chatPanel';
import { scenario } from './scenario';
import { ask, edit } from './turns';
import { until, type Workbench } from './workbench';

const cart = (tax: string, fee: string) =>
  `TAX = ${tax}\n\n\ndef total(items):\n    net = sum(item.price for item in items)\n` +
  `    return net * (1 + TAX)\n\n\ndef is_empty(items):\n    return not items\n\n\n` +
  `def shipping(items):\n    return ${fee}\n`;

async function proposeTwoHunks(bench: Workbench, name: string): Promise<void> {
  bench.write({ [name]: cart('0.1', '5') });
  await bench.open(name);
  const edits = [edit(name, 'TAX = 0.1', 'TAX = 0.2'), edit(name, 'return 5', 'return 7')];
  await ask(bench, 'Raise the tax and the fee', ...edits);
  await bench.page.locator('.monaco-diff-editor .line-insert').first().waitFor();
}

const lenses = ({ page }: Workbench, text: string) =>
  page.locator('.monaco-diff-editor .codelens-decoration a:visible', { hasText: text });

scenario('one hunk is kept and the other discarded', async (bench) => {
  await proposeTwoHunks(bench, 'hunks.py');
  await until(async () => (await lenses(bench, 'Keep').count()) === 2);
  assert.equal(bench.read('hunks.py'), cart('0.1', '5'));
  await bench.look('diff');
  await lenses(bench, 'Keep').first().click();
  await until(() => bench.read('hunks.py') === cart('0.2', '5'));
  await lenses(bench, 'Discard').last().click();
  await bench.page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
  assert.equal(bench.read('hunks.py'), cart('0.2', '5'));
});

scenario('a Keep merges with unsaved work, and undo takes back only the Keep', async (bench) => {
  const { keyboard } = bench.page;
  const mine = (text: string) => text.replace('not items', 'not items  # mine');
  await proposeTwoHunks(bench, 'unsaved.py');
  await bench.open('unsaved.py', 9, 20);
  await bench.page.getByText('Onyx proposes a change').first().waitFor();
  await bench.look('proposal-in-file');
  await keyboard.insertText('  # mine');
  await bench.holds(mine(cart('0.1', '5')));
  await keyboard.press('Control+Shift+Enter');
  await bench.holds(mine(cart('0.2', '7')));
  assert.equal(bench.read('unsaved.py'), cart('0.1', '5'), 'unsaved work is not saved unasked');
  await keyboard.press('Control+z');
  await bench.holds(mine(cart('0.1', '5')));
});

scenario('the list has a glyph for each kind of change, and settles by file', async (bench) => {
  const { page } = bench;
  bench.write({ 'a.py': 'a = 1\n', 'b.py': 'b = 1\n', 'old.py': 'old = 1\n' });
  const asked = ask(
    bench,
    'Tidy up',
    edit('a.py', 'a = 1', 'a = 2'),
    edit('b.py', 'b = 1', 'b = 2'),
    { tool: 'move_file', arguments: { source: 'old.py', destination: 'lib/new.py' } },
  );
  await (await Panel.open(bench)).button('Allow').click();
  await asked;
  await page.locator('.monaco-diff-editor').waitFor();
  await bench.open('b.py', 0, 4, 0, 5);
  await page.keyboard.type('3');
  await bench.execute('onyx.changes.focus');
  const row = (label: string) => page.getByRole('treeitem', { name: label });
  const glyphs = {
    'a.py, modified': 'M',
    'b.py, conflict': '!',
    'new.py, added': 'A',
    'old.py, deleted': 'D',
  };
  for (const [label, glyph] of Object.entries(glyphs)) {
    const shown = `document.querySelector('[aria-label*="${label}"] .monaco-icon-label')`;
    const drawn = () => page.evaluate(`getComputedStyle(${shown}, '::after').content`);
    await until(async () => assert.equal(await drawn(), `"${glyph}"`));
  }
  await row('b.py').click();
  await page.getByText('You have since edited the same lines').waitFor();
  await bench.look('changes');

  await row('a.py').click();
  await page.getByRole('tab', { name: 'a.py (Proposed)', selected: true }).waitFor();
  await page.locator('.editor-actions').getByRole('button', { name: 'Keep' }).click();
  await until(() => bench.read('a.py') === 'a = 2\n');
  await page.keyboard.press('Control+Shift+Backspace');
  await bench.pill('Changes').waitFor({ state: 'hidden' });
  assert.ok(existsSync(join(bench.root, 'old.py')) && !existsSync(join(bench.root, 'lib/new.py')));
  await bench.open('b.py');
  assert.equal(await bench.text(), 'b = 3\n');
  await bench.execute('workbench.view.explorer');
});

scenario('a file with CRLF and a byte-order mark keeps both', async (bench) => {
  const saved = (tax: string) => `\ufeff${cart(tax, '5').replaceAll('\n', '\r\n')}`;
  bench.write({ 'windows.py': saved('0.1') });
  await ask(bench, 'Raise the tax', edit('windows.py', 'TAX = 0.1', 'TAX = 0.2'));
  await lenses(bench, 'Keep').click();
  await until(() => assert.equal(bench.read('windows.py'), saved('0.2')));
});
