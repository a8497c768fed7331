import assert from 'node:assert/strict';
import { scenario } from './scenario';
import { until, type Workbench } from './workbench';

function ghost({ page }: Workbench, text: string) {
  return page.locator('.ghost-text-decoration, .ghost-text', { hasText: text }).first();
}

/** A decoration's text is in a style sheet, and not in the page. */
function decorated({ page }: Workbench, text: string) {
  return until(async () => {
    const drawn = await page.evaluate<string>(`
      [...document.querySelectorAll('.view-lines [class*="TextEditorDecorationType"]')]
        .map((span) => getComputedStyle(span, '::after').content).join()`);
    return drawn.replace(/\u00a0/g, ' ').includes(`"${text}"`);
  });
}

const onLine = ({ page }: Workbench, line: number) =>
  page.locator('.statusbar-item', { hasText: `Ln ${line},` }).waitFor();

scenario('ghost text is taken by the word, and then whole', async (bench) => {
  const { keyboard } = bench.page;
  bench.write({ 'total.py': 'def total(items):\n    return ' });
  bench.model.complete({ 'return s': ['um(item.price for item in items)\n'] });
  await bench.edit('total.py', 1, 11);
  await keyboard.type('s');
  await ghost(bench, 'price').waitFor();
  await bench.look('ghost-text');
  await keyboard.press('Control+ArrowRight');
  await bench.holds('def total(items):\n    return sum');
  await ghost(bench, 'price').waitFor();
  await keyboard.press('Tab');
  await bench.holds('def total(items):\n    return sum(item.price for item in items)');
});

scenario("ghost text's first line shows while the rest is written", async (bench) => {
  const { keyboard } = bench.page;
  bench.write({ 'loop.py': 'def show(rows):\n    ' });
  const rest = '        print(row)\n';
  bench.model.complete({
    '    f': ['or row in rows:\n', '        ', { until: 'rest' }, 'print(row)\n'],
  });
  await bench.edit('loop.py', 1, 4);
  await keyboard.type('f');
  await ghost(bench, 'rows').waitFor();
  bench.model.open('rest');
  await ghost(bench, 'print').waitFor();
  await keyboard.press('Tab');
  await bench.holds(`def show(rows):\n    for row in rows:\n${rest.trimEnd()}`);
});

scenario('Escape dismisses ghost text, and Tab is then a tab', async (bench) => {
  const { keyboard } = bench.page;
  bench.write({ 'dismiss.py': 'size = ' });
  bench.model.complete({ 'size = l': ['en(rows)\n'] });
  await bench.edit('dismiss.py', 0, 7);
  await keyboard.type('l');
  await ghost(bench, 'rows').waitFor();
  await keyboard.press('Escape');
  await ghost(bench, 'rows').waitFor({ state: 'detached' });
  await keyboard.press('Tab');
  await bench.holds('size = l    ');
});

scenario('a rename goes on by Tab, and jumps before it edits off the screen', async (bench) => {
  const { keyboard } = bench.page;
  const file = (...[a, b, c]: string[]) =>
    `${a} = 0\nprint(${b})\n${'pass\n'.repeat(200)}show(${c})\n`;
  bench.write({ 'rename.py': file('count', 'count', 'count') });
  await bench.edit('rename.py', 0, 0, 0, 5);
  await keyboard.type('total');
  await decorated(bench, 'total');
  await decorated(bench, '→ Tab');
  await bench.look('next-edit');
  await keyboard.press('Tab');
  await bench.holds(file('total', 'total', 'count'));
  await onLine(bench, 203);
  await decorated(bench, '→ Tab');
  await keyboard.press('Tab');
  await bench.holds(file('total', 'total', 'total'));

  bench.write({ 'far.py': file('total', 'total', 'total') });
  await bench.edit('far.py', 202, 5, 202, 10);
  await keyboard.insertText('sums'); // At once, or the hint could be that of `sum`.
  await decorated(bench, 'Tab to jump to line 1');
  await bench.look('next-edit-jump');
  await keyboard.press('Tab');
  await onLine(bench, 1);
  assert.equal(await bench.text(), file('total', 'total', 'sums'));
});

scenario('neither suggestion takes Tab from a snippet or the suggest list', async (bench) => {
  const { keyboard } = bench.page;
  bench.write({ 'tab.py': 'count = 0\nprint(count)\nsubtotal = 1\n' });
  await bench.edit('tab.py', 0, 0, 0, 5);
  await keyboard.type('subt');
  await decorated(bench, '→ Tab');
  await keyboard.press('Control+Space');
  await bench.page.locator('.suggest-widget.visible .focused', { hasText: 'subtotal' }).waitFor();
  await keyboard.press('Tab');
  await bench.holds('subtotal = 0\nprint(count)\nsubtotal = 1\n');

  bench.write({ 'snippet.py': 'size = 0\nprint(size)\n' });
  await bench.edit('snippet.py', 0, 0, 0, 8);
  await bench.execute('editor.action.insertSnippet', { snippet: '${1:size} = ${2:0}' });
  await keyboard.type('width');
  await decorated(bench, 'width');
  await keyboard.press('Tab');
  bench.model.complete({ 'width = l': ['en(rows)\n'] });
  await keyboard.type('l');
  await bench.execute('editor.action.inlineSuggest.trigger');
  await keyboard.press('Tab');
  await keyboard.type('!');
  await bench.holds('width = l!\nprint(size)\n');
});
