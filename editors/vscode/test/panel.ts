import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Panel } from './chatPanel';
import { scenario } from './scenario';
import { ask } from './turns';
import { until } from './workbench';

const MADE_UP_TOKEN = `ghp_${'a1B2c3D4e5F6g7H8i9'.repeat(2)}`;

scenario('a reply streams in, with its sources, and its code can be used', async (bench) => {
  bench.write({ 'tea.py': 'def price():\n    return 4\n', 'cup.py': '# Cups\n' });
  await bench.open('tea.py', 0, 0, 2, 0);
  await bench.set('onyxcode.chat.applyMode', 'manual');
  const panel = await Panel.open(bench);
  const { frame } = panel;
  const code = 'def price():\n    return 5';
  const hostile =
    '[run](command:workbench.action.terminal.new) ![a](https://e.test/a.png) <b>b</b>';
  const rest = [`\n\`\`\`python\n${code}\n\`\`\`\n`, hostile];
  bench.model.reply({ think: 'It is too low.' }, 'Like **so**:', { until: 'seen' }, ...rest);
  await panel.button('Remove tea.py:1-2').waitFor();
  await panel.send('Raise it');
  await frame.locator('.busy .reply strong').waitFor();
  bench.model.open('seen');
  await panel.holds('Raise it');
  assert.match(bench.model.prompt, /return 4/);
  assert.equal(await frame.locator('.reply :is(img, b, [href])').count(), 0);
  assert.ok(!bench.requests.some((url) => url.includes('e.test')));
  const { width, overflow } = await frame.locator('.scroller').evaluate((box: Sized) => {
    return { width: box.offsetWidth, overflow: box.scrollWidth - box.clientWidth };
  });
  assert.ok(width <= 300 && overflow === 0);

  await panel.button('Reasoning').click();
  await frame.getByText('It is too low.').waitFor();
  await bench.look('reply');
  await panel.button('Copy').click();
  await until(async () => (await bench.api(({ env }) => env.clipboard.readText())) === code);
  await panel.button('Apply').click();
  await panel.button('Keep tea.py').click();
  await until(() => bench.read('tea.py').startsWith(code));
  await until(() => bench.api(({ workspace }) => !workspace.textDocuments.some((d) => d.isDirty)));

  await bench.open('cup.py', 1, 0);
  await panel.button('Remove cup.py').waitFor();
  await panel.button('Insert').click();
  await bench.holds(`# Cups\n${code}`);
  await bench.api(({ workspace }) => workspace.saveAll());

  await bench.execute('workbench.action.closeAllEditors');
  await panel.button(/^Remove (tea|cup)/).waitFor({ state: 'detached' });
  await panel.button(/^Sent \d/).click();
  await frame.getByRole('link', { name: 'tea.py:1-2' }).click();
  await panel.button('Remove tea.py:1-2').waitFor();
});

scenario('by keyboard alone: a mention, an approval, live output and Stop', async (bench) => {
  bench.write({ 'mugs.txt': 'Seven mugs.\n' });
  await bench.open('README.md');
  const { keyboard } = bench.page;
  await keyboard.press('Control+l');
  const { frame } = await Panel.focused(bench);
  await frame.locator('textarea:focus').waitFor();
  const todo = { tool: 'todo', arguments: { items: ['[x] Read', '[>] Count'] } };
  bench.model.reply(todo, { tool: 'shell', arguments: { command: 'seq 70 77; sleep 600' } });
  await keyboard.type('Count @mugs');
  await frame.getByRole('option', { name: 'mugs.txt', selected: true }).waitFor();
  await keyboard.press('Tab');
  await keyboard.press('Enter');
  await frame.locator('.card:focus').waitFor();
  assert.match(bench.model.prompt, /Seven mugs/);
  await bench.look('approval');
  await keyboard.press('Control+Enter');
  await frame.locator('.busy .output', { hasText: '76' }).waitFor();
  await frame.getByText('To-do: 1 of 2 done').waitFor();
  await keyboard.type('And cups');
  await keyboard.press('Enter');
  await frame.locator('.queued').waitFor();
  await bench.look('running');
  await keyboard.press('Escape');
  await frame.locator('.chat:not(.busy)').waitFor();
  const input = frame.getByRole('textbox', { name: 'Message' });
  await until(async () => assert.equal(await input.inputValue(), 'And cups'));
  await input.fill('');
});

scenario('a secret is redacted, and an "always" choice becomes a rule', async (bench) => {
  const panel = await Panel.open(bench);
  bench.model.reply({ tool: 'shell', arguments: { command: 'touch always.txt' } });
  await panel.send(`Use ${MADE_UP_TOKEN}`);
  await panel.button('Cancel').waitFor();
  await bench.look('sanitizer');
  await panel.button('Cancel').click();
  await until(async () => (await panel.input.inputValue()).includes(MADE_UP_TOKEN));
  await panel.holds();
  await panel.input.press('Enter');
  await panel.button('Redact and Send').click();
  await panel.button('Always allow').click();
  await panel.button(/this command.*on this machine/).click();
  await panel.frame.locator('.chat:not(.busy) .reply').waitFor();
  assert.match(bench.model.prompt, /Use <REDACTED:github-pat>/);
  assert.match(bench.read('.onyx/permissions.local.json'), /Shell\(touch always.txt\)/);
});

scenario('@problems and @terminal go with a question', async (bench) => {
  const panel = await Panel.open(bench);
  await bench.api(async ({ Diagnostic, languages, Range, Uri, window }, path) => {
    const problems = languages.createDiagnosticCollection();
    problems.set(Uri.file(path), [new Diagnostic(new Range(0, 0, 0, 1), 'A dull title')]);
    const terminal = window.createTerminal();
    terminal.show(true);
    window.onDidCloseTerminal(() => problems.dispose());
    await new Promise((resolve) => window.onDidChangeTerminalShellIntegration(resolve));
    terminal.shellIntegration!.executeCommand('sleep 1; echo $((6 * 7)) cups');
    await new Promise((resolve) => window.onDidEndTerminalShellExecution(resolve));
  }, `${bench.root}/README.md`);
  await panel.send('Explain @problems and @terminal please');
  await panel.holds('Explain @problems and @terminal please');
  assert.match(bench.model.prompt, /README.md:1: error: A dull title/);
  assert.match(bench.model.prompt, /42 cups/);
  await bench.execute('workbench.action.terminal.killAll');
  await bench.execute('workbench.action.closePanel');
});

scenario('retry, edit, rewind and history, and all of it is back after a reload', async (bench) => {
  let panel = await Panel.open(bench);
  await panel.send('Apples');
  await panel.holds('Apples');
  await panel.send('Pears');
  await panel.holds('Apples', 'Pears');
  bench.model.reply('A second try');
  await panel.button('Retry').click();
  await panel.frame.locator('.chat:not(.busy) .reply', { hasText: 'A second try' }).waitFor();
  await panel.holds('Apples', 'Pears');
  await panel.button('Edit message').click();
  await panel.frame.getByRole('textbox', { name: 'Edited question' }).fill('Plums');
  await panel.button('Ask again').click();
  await panel.holds('Apples', 'Plums');
  await panel.button('Rewind to here').click();
  await panel.button('Yes').click();
  await panel.holds('Apples');

  await bench.execute('onyxcode.newChat');
  await panel.button('Show all').click();
  await bench.look('history');
  await panel.frame.getByRole('textbox', { name: 'Search chats' }).fill('apple');
  await bench.page.keyboard.press('Enter');
  await panel.holds('Apples');
  await panel.input.fill(`Half a thought ${MADE_UP_TOKEN}`);
  await panel.frame.getByRole('combobox', { name: 'Mode' }).click();
  await panel.frame.getByRole('option', { name: /^Edit/ }).click();
  await panel.frame.locator('.mode.edit').waitFor();

  await bench.reload();
  panel = await Panel.open(bench);
  await panel.holds('Apples');
  assert.equal(await panel.input.inputValue(), 'Half a thought <REDACTED:github-pat>');
  await panel.frame.locator('.mode.edit').waitFor();
  await panel.input.fill('');
});

scenario('a chat is exported', async (bench) => {
  await ask(bench, 'Write this down');
  await bench.run('Onyx: Export Chat');
  await bench.chooseFile(join(bench.scratch, 'chat.md'));
  await until(() => assert.match(bench.read('../chat.md'), /Write this down[^]*That is done/));
});

scenario('the Models view shows the catalog, and why a download has failed', async (bench) => {
  await bench.execute('onyxcode.browseModels');
  const models = await bench.webview('models');
  await models.getByRole('button', { name: /^Download.* granite-4.0-350m$/ }).click();
  await models.getByRole('alert').filter({ hasText: '404' }).waitFor();
  await bench.look('models');
  await models.getByRole('tab', { name: 'Browse' }).press('ArrowRight');
  await models.getByText('Chosen for search').waitFor();
  await bench.look('embeddings');
  await bench.execute('workbench.view.explorer');
});

type Sized = Record<'offsetWidth' | 'scrollWidth' | 'clientWidth', number>;
