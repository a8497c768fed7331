// The time from a key to ghost text, against a provider that answers inside the extension host.
// Onyx's model answers at once too, so the difference is the extension, the pipe and `onyx lsp`.

import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from './statistics';
import { PATIENCE, Workbench } from './workbench';

const [ROUNDS, KEYS, WARM_UP] = [4, 25, 3];
const MOST_MILLISECONDS = 30;
const MILLISECONDS_OF_REST = 200;
const REST = 'en(rows)';
const CODE = Array.from({ length: 100 }, (_, n) => `def f${n}(rows):\n    return rows[${n}]\n\n`);
/** Run in the page. It ends when the ghost text is in the document. */
const WATCH = `window.watched = new Promise((resolve, reject) => {
  let pressed;
  setTimeout(reject, ${PATIENCE}, 'No ghost text came.');
  addEventListener('keydown', () => (pressed = performance.now()), { capture: true, once: true });
  new MutationObserver((_, observer) => {
    if (!pressed || !document.querySelector('.ghost-text-decoration')) return;
    observer.disconnect();
    resolve(performance.now() - pressed);
  }).observe(document.querySelector('.editor-container'), { childList: true, subtree: true });
}); 0`;

let lines = 0;

/** Each line is new, so that no cache holds its completion. */
async function time({ page }: Workbench): Promise<number> {
  await page.keyboard.press('Shift+Home');
  await page.keyboard.insertText(`size${++lines} = `);
  await sleep(MILLISECONDS_OF_REST);
  await page.evaluate(WATCH);
  await page.keyboard.press('l');
  const milliseconds = await page.evaluate<number>('window.watched');
  await page.keyboard.press('Tab');
  await page.locator('.ghost-text-decoration').first().waitFor({ state: 'detached' });
  return milliseconds;
}

async function measure(bench: Workbench) {
  // Onyx does not serve the peer's file, which is outside the project.
  const files = { Onyx: 'rows.py', 'bare provider': '../peer.py' };
  bench.write(Object.fromEntries(Object.values(files).map((name) => [name, CODE.join('')])));
  bench.model.complete({ ' = l': [`${REST}\n`] });
  await bench.api(({ languages, InlineCompletionItem, Range }, rest) => {
    languages.registerInlineCompletionItemProvider(
      { pattern: '**/peer.py' },
      {
        provideInlineCompletionItems: (document, at) =>
          document.lineAt(at).text.endsWith(' = l')
            ? [new InlineCompletionItem(rest, new Range(at, at))]
            : [],
      },
    );
  }, REST);
  const times = { Onyx: [] as number[], 'bare provider': [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const side of ['Onyx', 'bare provider'] as const) {
      await bench.edit(files[side], 3 * CODE.length, 99);
      for (let key = -WARM_UP; key < KEYS; key++) {
        const milliseconds = await time(bench);
        if (key >= 0) times[side].push(milliseconds);
      }
    }
  }
  return times;
}

async function main(): Promise<void> {
  const bench = await Workbench.start();
  const times = await measure(bench).finally(() => bench.stop());
  const row = (share: number) => {
    const [ours, peer] = [percentile(times.Onyx, share), percentile(times['bare provider'], share)];
    const [Onyx, bare, added] = [ours, peer, ours - peer].map((time) => Number(time.toFixed(1)));
    return { Onyx, 'bare provider': bare, added: added!, ratio: Number((ours / peer).toFixed(2)) };
  };
  console.table({ 'median, ms': row(0.5), '95th percentile, ms': row(0.95) });
  if (row(0.95).added > MOST_MILLISECONDS) process.exitCode = 1;
}

void main();
