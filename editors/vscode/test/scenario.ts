// The end-to-end tests share one workbench, since each start costs many seconds.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { until, Workbench } from './workbench';

/** A webview's own files have such an address, which its service worker answers. */
const OWN_FILES = /^https:\/\/[^/]+\.vscode-resource\.vscode-cdn\.net\//;

type Steps = (bench: Workbench) => Promise<void> | void;

let shared: Promise<Workbench> | undefined;

async function close(): Promise<void> {
  const bench = await shared?.catch(() => undefined);
  shared = undefined;
  await bench?.stop();
}

after(close);

/** A test that starts with a new chat and no editor open. Give its files names of their own. */
export function scenario(name: string, steps: Steps, skip: string | false = false): void {
  test(name, { skip }, (context) =>
    attempt(name, steps).catch((error: unknown) => {
      // The workbench has races of its own, which must not stop a change that is sound.
      if (!process.env.CI) throw error;
      context.diagnostic(`FLAKY, so it is tried once more: ${String(error)}`);
      return attempt(name, steps);
    }),
  );
}

async function attempt(name: string, steps: Steps): Promise<void> {
  let bench;
  try {
    bench = await (shared ??= Workbench.start());
    await steps(bench);
    await reset(bench);
    const others = bench.requests.filter((url) => !OWN_FILES.test(url));
    assert.deepEqual(others, [], 'the window asks no other machine for anything');
  } catch (error) {
    await bench?.page.screenshot({ path: `out/failures/${name.replace(/\W+/g, '-')}.png` });
    await close(); // Or what is left of this one would fail the next.
    throw error;
  }
}

async function reset(bench: Workbench): Promise<void> {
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
  await bench.focusHasSettled();
}
