// The end-to-end tests share one workbench, since each start costs many seconds.

import { after, test } from 'node:test';
import { until, Workbench } from './workbench';

let shared: Promise<Workbench> | undefined;

after(async () => (await shared?.catch(() => undefined))?.stop());

/** A test that starts with a new chat and no editor open. Give its files names of their own. */
export function scenario(
  name: string,
  steps: (bench: Workbench) => Promise<void> | void,
  skip: string | false = false,
): void {
  test(name, { skip }, async () => {
    const bench = await (shared ??= Workbench.start());
    try {
      await steps(bench);
    } catch (error) {
      await bench.page.screenshot({ path: `out/failures/${name.replace(/\W+/g, '-')}.png` });
      throw error;
    } finally {
      await reset(bench);
    }
  });
}

async function reset(bench: Workbench): Promise<void> {
  await bench.page.keyboard.press('Escape'); // A failure may have left a dialog open.
  bench.model.reset();
  for (const key of bench.changed) await bench.set(key, undefined);
  await bench.api(async ({ commands, window, workspace }) => {
    for (const document of workspace.textDocuments.filter(({ isDirty }) => isDirty)) {
      await window.showTextDocument(document);
      await commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
    }
    const onyx = ['stop', 'discardAll', 'newChat'].map((name) => `onyxcode.${name}`);
    for (const name of [...onyx, 'notifications.clearAll']) {
      await commands.executeCommand(name);
    }
  });
  await until(async () => {
    await bench.execute('workbench.action.closeAllEditors');
    return (await bench.page.locator('.tabs-container .tab').count()) === 0;
  });
}
