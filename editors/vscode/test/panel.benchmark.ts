// How smoothly a reply streams under 500 turns, against the same reply in an empty chat.

import { Panel } from './chatPanel';
import { percentile } from './statistics';
import { until, Workbench } from './workbench';

const TURNS = 500;
const ROUNDS = 3;
const MILLISECONDS_PER_TOKEN = 10;
const WORST_RATIO = 1.5;
const REPLY = `The total is **wrong** because \`price_of\` rounds too early, in \`shop/cart.py:17\`.

- Sum the prices first.
- Round once, at the end.

\`\`\`python
def total(self) -> float:
    """The sum of all lines, in whole cents."""
    lines = [price_of(sku) * count for sku, count in self.items.items()]
    return round(sum(lines), 2)
\`\`\`

`;
const TOKENS = REPLY.repeat(8).match(/.{1,4}/gs)!;
const LONG_CHAT = `
import sys
from onyx_chat import Conversation
from onyx_kernel import Onyx

with Onyx(".") as onyx:
    conversation = Conversation(onyx)
    for number in range(${TURNS}):
        conversation.add_turn(f"Why is total {number} wrong?", sys.argv[1])
    print(conversation.id)
`;
/** Run in the panel: the time from Enter to the reply's first word, and then each frame's length. */
const WATCH = `window.watched = new Promise((resolve) => {
  let [sent, first, last, frames] = [0, 0, 0, []];
  addEventListener('keydown', () => (sent = performance.now()), { capture: true, once: true });
  const turns = () => document.querySelector('.turns');
  const tick = () => {
    const now = performance.now();
    const turn = [...(turns()?.children ?? [])].slice(-3).findLast((e) => e.matches('.turn'));
    if (first) frames.push(now - last);
    else if (sent && turn?.querySelector('.reply') && !turn.querySelector('.footer')) first = now;
    last = now;
    if (first && turn.lastElementChild.matches('.footer')) resolve({ wait: first - sent, frames });
    else requestAnimationFrame(tick);
  };
  tick();
}); 0`;

interface Watched {
  wait: number;
  frames: number[];
}

async function stream(bench: Workbench, panel: Panel): Promise<Watched> {
  bench.model.reply(...TOKENS.flatMap((token) => [token, { pause: MILLISECONDS_PER_TOKEN }]));
  await panel.input.fill('Why?');
  await panel.frame.evaluate(WATCH);
  await panel.input.press('Enter');
  const watched = await panel.frame.evaluate<Watched>('window.watched');
  await panel.frame.locator('.chat:not(.busy)').waitFor();
  return watched;
}

async function measure(bench: Workbench) {
  const session = (await bench.exec('python', '-c', LONG_CHAT, REPLY)).trim();
  const panel = await Panel.open(bench);
  const { frame } = panel;
  const cases = {
    async empty() {
      await bench.execute('onyxcode.newChat');
      await frame.locator('.greeting').waitFor();
    },
    async [`${TURNS} turns`]() {
      await panel.send(`/resume ${session}`);
      await frame.getByText(`Why is total ${TURNS - 1} wrong?`).waitFor();
    },
    async [`${TURNS} turns, read to the top`]() {
      await until(() =>
        frame.evaluate<boolean>(`!(e = document.querySelector('.earlier'), e?.click(), e)`),
      );
      await frame.getByText('Why is total 0 wrong?').waitFor();
    },
  };
  await cases.empty();
  await stream(bench, panel); // To warm up.
  const runs = new Map(Object.keys(cases).map((name) => [name, [] as Watched[]]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, prepare] of Object.entries(cases)) {
      await prepare();
      runs.get(name)!.push(await stream(bench, panel));
    }
  }
  return runs;
}

async function main(): Promise<void> {
  const bench = await Workbench.start();
  const runs = await measure(bench).finally(() => bench.stop());
  let empty = 0;
  const rows = [...runs].map(([transcript, watched]) => {
    const frames = watched.flatMap(({ frames }) => frames);
    const slow = percentile(frames, 0.95);
    empty ||= slow;
    return {
      transcript,
      'median frame, ms': Number(percentile(frames, 0.5).toFixed(1)),
      '95th percentile': Number(slow.toFixed(1)),
      ratio: Number((slow / empty).toFixed(2)),
      'first word, ms': Math.round(
        percentile(
          watched.map(({ wait }) => wait),
          0.5,
        ),
      ),
    };
  });
  console.table(rows);
  if (rows.some(({ ratio }) => ratio > WORST_RATIO)) process.exitCode = 1;
}

void main();
