import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { Panel } from './chatPanel';
import { scenario } from './scenario';
import { until } from './workbench';

/** It speaks the Language Server Protocol, and none of Onyx's additions. */
const OLD_ONYX = `#!${process.execPath}
process.stdin.once('data', () => {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 0, result: { capabilities: {} } });
  process.stdout.write('Content-Length: ' + body.length + '\\r\\n\\r\\n' + body);
});`;

scenario('a check of the installation that fails shows its findings', async (bench) => {
  await bench.set('onyxcode.ai.model', '/no/such/model.gguf');
  await bench.run('Onyx: Check the Installation');
  await until(async () => assert.match((await bench.text())!, /no\/such\/model/));
  await bench.look('doctor');
});

scenario('a missing or an old Onyx is named, with its fix', async (bench) => {
  const old = join(bench.scratch, 'old-onyx');
  await bench.set('onyx.path', old);
  await bench.pill('Onyx was not found').waitFor();
  await bench.look('missing');
  bench.write({ 'old-onyx': OLD_ONYX }, bench.scratch);
  chmodSync(old, 0o755);
  await bench.notification('not found').getByRole('button', { name: 'Restart' }).click();
  await bench.notification('too old').getByRole('button', { name: 'How to install' }).click();
  await bench.walkthrough.waitFor();
  await bench.set('onyx.path', undefined);
  await bench.pill('AI: on').waitFor();
});

scenario(
  'after a crash, Onyx starts again, and says which plugin a command needs',
  async (bench) => {
    await bench.exec('onyx', 'config', 'set', 'onyx.plugins.disabled', '["onyx-zeta"]');
    bench.model.reply({ crash: 'The engine fell over.' });
    await (await Panel.open(bench)).send('Hello');
    const crash = bench.notification('Onyx has crashed. The engine fell over.');
    await crash.waitFor();
    await bench.look('crash');
    await crash.getByRole('button', { name: 'Restart' }).click();
    await bench.pill('AI: on').waitFor();

    await bench.execute('onyxcode.suggestNextEdit');
    await bench.notification('onyx plugins install onyx-zeta').waitFor();
    await bench.exec('onyx', 'config', 'set', 'onyx.plugins.disabled', '[]');
  },
);
