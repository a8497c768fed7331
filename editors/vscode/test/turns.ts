import { Panel } from './chatPanel';
import type { Step } from './model';
import type { Workbench } from './workbench';

export function edit(path: string, old: string, text: string): Step {
  return { tool: 'edit_file', arguments: { path, old, new: text } };
}

/** Begins a chat with a turn that makes these calls, and waits for its end. */
export async function ask(bench: Workbench, question: string, ...calls: Step[]): Promise<void> {
  if (calls.length) bench.model.reply(...calls);
  bench.model.reply('That is done.');
  const panel = await Panel.open(bench);
  await panel.send(question);
  await panel.holds(question);
}
