import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Panel } from './chatPanel';
import { scenario } from './scenario';
import { ask, edit } from './turns';
import { until } from './workbench';

scenario('each folder of a workspace has its own chat, changes and switch', async (bench) => {
  const blog = join(bench.scratch, 'blog');
  bench.write({ 'blog/name.py': 'name = 1\n', 'shop/name.py': 'name = 1\n' }, bench.scratch);
  await bench.addFolder(blog);

  await bench.open(join(blog, 'name.py'));
  await ask(bench, 'Change the name', edit('name.py', 'name = 1', 'name = 2'));
  await bench.pill('Changes').waitFor();
  await bench.execute('onyx.changes.focus');
  await bench.look('folders');
  await bench.open(join(bench.root, 'name.py'));
  await (await Panel.open(bench)).holds();
  await bench.pill('AI: on').click();
  await bench.pill('AI: off').waitFor();
  await bench.open(join(blog, 'name.py'));
  await bench.pill('AI: on').waitFor();
  await bench.page.keyboard.press('Control+Shift+Enter');
  await until(() => readFileSync(join(blog, 'name.py'), 'utf8') === 'name = 2\n');
  assert.equal(bench.read('name.py'), 'name = 1\n');
  await bench.exec('onyx', 'ai', 'on');
});
