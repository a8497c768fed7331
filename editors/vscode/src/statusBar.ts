import * as vscode from 'vscode';
import type { Commands } from './commands';
import { offer } from './dialogs';
import { type Look, ORDER, pillsOf } from './pills';

export function addStatusBar(commands: Commands): void {
  const { projects } = commands;
  const items = new Map<string, vscode.StatusBarItem>();

  function draw(): void {
    const { health, state, plugins, folder } = projects.current;
    const looks = pillsOf(health, state, plugins).filter(({ id }) => folder ?? id !== 'trust');
    for (const [id, item] of items) if (!looks.some((look) => look.id === id)) item.hide();
    for (const look of looks) paint(itemFor(look.id), look);
  }

  function itemFor(id: Look['id']): vscode.StatusBarItem {
    let item = items.get(id);
    if (!item) {
      item = vscode.window.createStatusBarItem(
        id,
        vscode.StatusBarAlignment.Left,
        -1 - ORDER.indexOf(id),
      );
      item.name = `Onyx: ${id}`;
      items.set(id, item);
      commands.keep(item);
    }
    return item;
  }

  commands.keep(projects.onDidChange(draw));
  commands.add({
    async manageIndex() {
      const server = await commands.needing('onyx-rag');
      const choice = (label: string, title: string, word: string) => {
        return { label, act: () => commands.tell(server, title, [word]) };
      };
      await offer(server.state?.pills.find(({ name }) => name === 'index')?.text ?? 'Index', [
        choice('$(sync) Bring it up to date', 'Indexing', 'index'),
        choice('$(refresh) Build it again', 'Indexing', 'reindex'),
        choice('$(trash) Delete it', 'Deleting the index', 'reindex-clear'),
        {
          label: '$(chip) Choose the embedding model',
          act: () => commands.execute('openEmbeddings'),
        },
        {
          label: '$(gear) Settings',
          act: () => commands.execute('openSettings', 'onyxcode.index'),
        },
      ]);
    },
  });
  draw();
}

function paint(item: vscode.StatusBarItem, { text, tooltip, command, tone }: Look): void {
  const isLoud = tone === 'warning' || tone === 'error';
  item.text = text;
  item.tooltip = tooltip;
  item.command = `onyxcode.${command}`;
  item.color = tone === 'good' ? new vscode.ThemeColor('onyx.airGapForeground') : undefined;
  item.backgroundColor = isLoud
    ? new vscode.ThemeColor(`statusBarItem.${tone}Background`)
    : undefined;
  item.show();
}
