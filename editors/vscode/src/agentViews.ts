// The views of the agent's MCP servers and its memory.

import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Commands } from './commands';
import { askForText, confirm, offer } from './dialogs';
import { counted, describe, wordsOf } from './text';

interface McpServer {
  name: string;
  state: string;
  detail: string;
  target: string;
  tools: string[];
}

interface Note {
  name: string;
  summary: string;
}

const ICONS: Record<string, [string, string?]> = {
  running: ['pass-filled', 'testing.iconPassed'],
  failed: ['error', 'errorForeground'],
  blocked: ['shield', 'errorForeground'],
  idle: ['circle-large-outline'],
};
const PRESETS = {
  filesystem: 'Read and list files',
  git: 'Status, log and diffs',
  sqlite: 'Query a SQLite database',
  fetch: 'Fetch web pages',
};

/** Returns what reads both views again. */
export function addAgentViews(commands: Commands): () => void {
  const { projects } = commands;
  const lists: (() => Promise<void>)[] = [];
  const refresh = () => lists.forEach((update) => void update());

  function addList<Row>(id: string, words: string[], getTreeItem: (row: Row) => vscode.TreeItem) {
    const changed = new vscode.EventEmitter<undefined>();
    let rows: Row[] | undefined;
    let updates = 0;

    async function read(): Promise<Row[]> {
      const server = projects.current;
      view.message = undefined;
      if (!server.isReady) return [];
      try {
        if (server.plugins.includes('onyx-agent')) return await server.query<Row[]>(words);
        view.message =
          'This needs a plugin. Run `onyx plugins install onyx-agent`, and restart Onyx.';
      } catch (error) {
        view.message = describe(error);
      }
      return [];
    }

    // A row's commands are dead from a change until the new rows come, so those are read first.
    lists.push(async () => {
      const update = ++updates;
      const now = view.visible ? await read() : undefined;
      if (update !== updates || (now && isDeepStrictEqual(now, rows))) return;
      rows = now;
      changed.fire(undefined);
    });
    async function getChildren(parent?: Row): Promise<Row[]> {
      if (parent) return [];
      const first = rows ?? (await read());
      return (rows ??= first);
    }
    const treeDataProvider = { onDidChangeTreeData: changed.event, getChildren, getTreeItem };
    const view: vscode.TreeView<Row> = vscode.window.createTreeView(id, { treeDataProvider });
    commands.keep(view);
  }

  async function run(title: string, ...words: string[]): Promise<void> {
    await commands.tell(await commands.needing('onyx-agent'), title, words).finally(refresh);
  }

  async function addOwnServer(): Promise<void> {
    const name = await askForText('A name for the server');
    const placeHolder = 'npx some-server --flag, or https://example.com/mcp';
    const line = name && (await askForText('Its command or its address', { placeHolder }));
    if (line) await run('Adding a server', 'mcp', 'add', '--', name, ...wordsOf(line));
  }

  addList<McpServer>('onyx.mcp', ['mcp', 'list'], ({ name, state, detail, target, tools }) => {
    const [icon, color] = ICONS[state] ?? ['circle-slash'];
    return {
      label: name,
      description: tools.length ? `${state}, ${counted(tools.length, 'tool')}` : state,
      tooltip: [target, detail, tools.join(', ')].filter(Boolean).join('\n'),
      iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
    };
  });
  addList<Note>('onyx.memory', ['memory', 'list'], (note) => ({
    label: note.name,
    description: note.summary,
    iconPath: new vscode.ThemeIcon('note'),
    command: { title: 'Show', command: 'onyxcode.showMemory', arguments: [note] },
  }));

  let seen = '';
  commands.keep(
    projects.onDidChange(() => {
      const { uri, health, state } = projects.current;
      const pills = state?.pills.filter(({ name }) => name === 'mcp' || name === 'air-gap');
      const now = JSON.stringify([uri.path, health.kind, state?.busy, pills]);
      if (now !== seen && !state?.busy) refresh();
      seen = now;
    }),
  );

  commands.add({
    addServer: () =>
      offer('Which server?', [
        ...Object.entries(PRESETS).map(([label, description]) => {
          return { label, description, act: () => run('Adding a server', 'mcp', 'add', label) };
        }),
        { label: 'Another…', description: 'A command or an address', act: addOwnServer },
      ]),
    restartServer: ({ name }: McpServer) => run('Starting the server', 'mcp', 'restart', name),
    stopServer: ({ name }: McpServer) => run('Stopping the server', 'mcp', 'stop', name),
    loginServer: ({ name }: McpServer) => run('Logging in', 'mcp', 'login', name),
    showServerLog: ({ name }: McpServer) => run('MCP log', 'mcp', 'logs', name),
    async removeServer({ name }: McpServer) {
      if (await confirm(`Remove ${name}?`, 'Remove')) await run('Removing', 'mcp', 'remove', name);
    },
    async showMemory({ name }: Note) {
      const { outputs } = await projects.current.run(['memory', 'show', name]);
      await commands.report(name, { text: outputs[0]?.text ?? '', syntax: null });
    },
    async deleteMemory({ name }: Note) {
      if (await confirm(`Delete ${name}?`, 'Delete'))
        await run('Deleting', 'memory', 'delete', name);
    },
    async openPermissions() {
      const server = await commands.needing('onyx-agent');
      // It creates a starter. It fails on a broken file, which is the more reason to open that.
      await commands.guarded(() => server.run(['permissions']));
      const checkout = vscode.Uri.parse((await server.ready()).checkout);
      await vscode.window.showTextDocument(vscode.Uri.joinPath(checkout, '.onyx/permissions.json'));
    },
  });
  return refresh;
}
