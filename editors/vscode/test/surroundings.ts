import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scenario } from './scenario';
import { ask } from './turns';
import { until } from './workbench';

scenario('the pills switch the air gap and the AI, and open their menus', async (bench) => {
  await bench.pill('Air gap: off').click();
  await bench.pill('AIR-GAPPED').waitFor();
  await bench.pill('AI: on').click();
  await bench.pill('AI: off').waitFor();
  await bench.look('pills');
  assert.match(await bench.exec('onyx', 'status'), /AI: off[^]*AIR-GAPPED|AIR-GAPPED[^]*AI: off/);
  await bench.pill('AI: off').click();
  await bench.pill('AIR-GAPPED').click();
  await bench.confirm('Turn Off');
  await bench.pill('Air gap: off').waitFor();

  const menus = { scripted: 'Browse models', Index: 'Build it again', Free: "this device's ID" };
  for (const [pill, choice] of Object.entries(menus)) {
    await bench.pill(pill).click();
    await bench.page.locator('.quick-input-list').getByText(choice).waitFor();
    await bench.look(`pill-${pill}`);
    await bench.page.keyboard.press('Escape');
  }
});

scenario('a setting of the Settings editor reaches Onyx', async (bench) => {
  await bench.execute('onyxcode.openSettings', '@id:onyx.privacy.airGapMode');
  const box = bench.page.getByRole('checkbox', { name: 'onyx.privacy.airGapMode' });
  await box.click();
  await bench.pill('AIR-GAPPED').waitFor();
  await bench.look('settings');
  await until(async () => {
    await box.uncheck({ timeout: 2000 }); // The Settings editor loses a click while it redraws.
    await bench.pill('Air gap: off').waitFor({ timeout: 3000 });
  });
});

scenario('permissions.json is checked against its schema', async (bench) => {
  await bench.run('Onyx: Open Permissions');
  await until(async () => assert.match((await bench.text())!, /"deny"/));
  await bench.page.keyboard.press('Control+a');
  await bench.page.keyboard.insertText('{"permissions": {"Deny": []}}');
  const problems = () =>
    bench.api(({ languages, window }) =>
      languages.getDiagnostics(window.activeTextEditor!.document.uri).map((found) => found.message),
    );
  await until(async () => assert.match((await problems()).join(), /Deny is not allowed/));
});

scenario('the views list the memory and the MCP servers', async (bench) => {
  const { page } = bench;
  const note = { filename: 'style.md', type: 'project', body: 'Prices are in cents.' };
  await ask(bench, 'Remember that prices are in cents', { tool: 'writeMemory', arguments: note });
  await bench.execute('onyx.memory.focus');
  await page.getByRole('treeitem', { name: 'style.md' }).click();
  await until(async () => assert.match((await bench.text())!, /in cents/));

  await bench.execute('onyx.mcp.focus');
  await bench.run('Onyx: Add MCP Server');
  await bench.choose('Another');
  await bench.answer('A name for the server', 'tickets');
  await bench.answer('Its command', 'no-such-program --quiet');
  const server = page.getByRole('treeitem', { name: 'no-such-program --quiet' });
  await server.hover();
  await server.getByRole('button', { name: 'Restart' }).click();
  await server.getByText('failed').waitFor();
  await bench.look('views');
  await server.click({ button: 'right' });
  await bench.menu('Remove');
  await bench.confirm('Remove');
  await server.waitFor({ state: 'detached' });
  await bench.execute('workbench.view.explorer');
});

scenario('the activity log opens, and exports as a PDF', async (bench) => {
  await ask(bench, 'Say something');
  await bench.run('Onyx: Show AI Activity Log');
  await until(async () => assert.match((await bench.text())!, /chat.*scripted/));
  await bench.look('activity-log');
  await bench.run('Onyx: Export AI Activity Audit');
  const pdf = join(bench.scratch, 'audit.pdf');
  await bench.chooseFile(pdf);
  await until(() => assert.match(readFileSync(pdf, 'latin1'), /^%PDF/));
});

scenario('a project that Onyx was told not to trust is trusted from its pill', async (bench) => {
  await bench.exec('onyx', 'trust', '--revoke');
  await bench.pill('not trusted').click();
  await bench.confirm('Trust');
  await bench.pill('not trusted').waitFor({ state: 'hidden' });
  assert.match(await bench.exec('onyx', 'status'), /Folder: trusted/);
});
