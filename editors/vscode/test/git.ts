import assert from 'node:assert/strict';
import { scenario } from './scenario';
import { ask, edit } from './turns';
import { until, type Workbench } from './workbench';

async function commit(bench: Workbench, files: Record<string, string>): Promise<void> {
  bench.write(files);
  await bench.exec('sh', '-c', 'git add . && git commit -qm More');
}

async function workInWorktree(bench: Workbench, name: string): Promise<void> {
  await commit(bench, { [name]: 'limit = 1\n' });
  await bench.run('Onyx: Run in Worktree');
  await bench.pill('AUTO MODE').waitFor();
  await ask(bench, 'Raise the limit', edit(name, 'limit = 1', 'limit = 2'));
  assert.equal(bench.read(name), 'limit = 1\n');
}

scenario("a worktree's work is shown and applied, and its message drafted", async (bench) => {
  await workInWorktree(bench, 'limit.py');
  await bench.pill('AUTO MODE').click();
  await bench.choose('Show the diff');
  await bench.page
    .locator('.view-line', { hasText: /limit\s=\s2/ })
    .first()
    .waitFor();
  await bench.look('worktree');
  await bench.pill('AUTO MODE').click();
  await bench.choose('Stage the work');
  await bench.pill('AUTO MODE').waitFor({ state: 'hidden' });
  assert.match(await bench.exec('git', 'diff', '--cached'), /\+limit = 2/);

  bench.model.reply('fix(limit): raise the limit');
  await bench.run('Onyx: Draft Commit Message');
  await bench.page.locator('.scm-editor .view-line', { hasText: /raise\sthe\slimit/ }).waitFor();
  await bench.look('commit-message');
  await bench.execute('workbench.view.explorer');
});

scenario('a worktree is discarded', async (bench) => {
  await workInWorktree(bench, 'spare.py');
  await bench.run('Onyx: Discard the Worktree');
  await bench.confirm('Discard');
  await bench.pill('AUTO MODE').waitFor({ state: 'hidden' });
  assert.equal(await bench.exec('git', 'status', '--porcelain'), '');
});

scenario('a worktree left from an earlier run is offered at the start', async (bench) => {
  await workInWorktree(bench, 'left.py');
  await bench.execute('onyxcode.newChat');
  await ask(bench, 'Something else');
  await bench.execute('onyxcode.restart');
  const offer = bench.notification('Onyx found 1 worktree');
  await offer.getByRole('button', { name: 'Discard All' }).click();
  await bench.confirm('Discard');
  await until(async () => assert.equal(await bench.exec('git', 'branch', '--list', 'onyx*'), ''));
});

scenario('a branch gets a description, and uncommitted changes a review', async (bench) => {
  await bench.exec('git', 'switch', '-qc', 'feature');
  await commit(bench, { 'feature.py': 'ready = True\n' });
  bench.model.reply('## Summary\n\nAdds a flag.\n\n## Test Plan\n\n- Run it.\n');
  await bench.run('Onyx: Draft PR Description');
  await bench.notification('on the clipboard').waitFor();
  assert.match(await bench.api(({ env }) => env.clipboard.readText()), /Adds a flag/);

  bench.write({ 'feature.py': 'ready = Ture\n' });
  bench.model.reply('Line 1 misspells True.');
  await bench.run('Onyx: Review Uncommitted Changes');
  await (await bench.webview('chat')).getByText('misspells True').waitFor();
  await until(() => assert.match(bench.model.prompt, /ready = Ture/));
});
