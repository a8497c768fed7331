// Pending changes: their list, their diffs, and Keep and Discard.

import { posix } from 'node:path';
import * as vscode from 'vscode';
import { type Commands, setContext } from './commands';
import { renumbered } from './hunks';
import type { Projects } from './projects';
import type { ChangeDetail, ChangeSummary } from './protocol';
import type { Server } from './server';
import { counted, isSameText } from './text';

const [ORIGINAL, PROPOSED, LISTED] = ['onyx-original', 'onyx-proposed', 'onyx-change'];
const MILLISECONDS_OF_REST = 5000;
const GLYPHS = {
  added: ['A', 'gitDecoration.addedResourceForeground'],
  modified: ['M', 'gitDecoration.modifiedResourceForeground'],
  deleted: ['D', 'gitDecoration.deletedResourceForeground'],
  conflict: ['!', 'gitDecoration.conflictingResourceForeground'],
} as const;

/** Without `path`, all of a server's changes. `version` is the one that the user is looking at. */
interface Target {
  server: Server;
  path?: string;
  version?: string;
  hunk?: { number: number; of: ChangeDetail };
}
type Pending = ChangeSummary & { server: Server };

export class Review {
  private readonly projects: Projects;
  private readonly refreshed = new vscode.EventEmitter<undefined>();
  private readonly rewritten = new vscode.EventEmitter<vscode.Uri>();
  private readonly tree: vscode.TreeView<Pending>;
  private readonly replaced = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor('diffEditor.removedLineBackground'),
    overviewRulerColor: new vscode.ThemeColor('editorOverviewRuler.modifiedForeground'),
  });
  private pending: Pending[] = [];
  private readonly details = new Map<string, Promise<ChangeDetail | null>>();
  /** The version that each open diff shows, by its address. */
  private readonly shown = new Map<string, string>();
  /** A turn's first edit, whose diff opens when the turn has ended. */
  private toOpen: Target | undefined;
  private typedAt = 0;
  /** What follows the diff that the user is settling, if they are still in it when it closes. */
  private moveOn: (() => unknown) | undefined;
  /** A quick second click waits for the first. */
  private settling: Promise<unknown> = Promise.resolve();

  constructor(commands: Commands) {
    const projects = (this.projects = commands.projects);
    const texts: vscode.TextDocumentContentProvider = {
      onDidChange: this.rewritten.event,
      provideTextDocumentContent: (uri) => this.text(uri),
    };
    this.tree = vscode.window.createTreeView('onyx.changes', {
      treeDataProvider: {
        onDidChangeTreeData: this.refreshed.event,
        getChildren: (parent) => (parent ? [] : this.pending),
        getTreeItem: (change: Pending) => this.row(change),
      },
    });
    commands.keep(
      this.tree,
      this.replaced,
      vscode.workspace.registerTextDocumentContentProvider(ORIGINAL, texts),
      vscode.workspace.registerTextDocumentContentProvider(PROPOSED, texts),
      vscode.languages.registerCodeLensProvider([{ scheme: PROPOSED }, { scheme: 'file' }], {
        onDidChangeCodeLenses: this.refreshed.event as vscode.Event<unknown> as vscode.Event<void>,
        provideCodeLenses: (document) => this.lenses(document),
      }),
      vscode.window.registerFileDecorationProvider({
        onDidChangeFileDecorations: this.refreshed.event,
        provideFileDecoration: (uri) => (uri.scheme === LISTED ? this.glyph(uri) : undefined),
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.mark()),
      projects.onDidChange(() => this.refresh()),
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
        if (kind === vscode.TextEditorSelectionChangeKind.Keyboard) this.typedAt = Date.now();
      }),
      projects.onEvent(([server, event]) => {
        if (event.type === 'turn_started') this.typedAt = 0;
        const path = event.type === 'edited' && event.pending ? event.path : undefined;
        if (path) this.toOpen ??= { server, path };
      }),
    );
    commands.add({
      reviewChanges: (target?: Target) => this.open(target?.server ? target : this.pending[0]),
      keepFile: (target: Target | vscode.Uri) => this.settle('keep', target),
      discardFile: (target: Target | vscode.Uri) => this.settle('discard', target),
      keepAll: () => this.settleAll('keep'),
      discardAll: () => this.settleAll('discard'),
      undoKeep: async () => commands.tell(await commands.needing('onyx-chat'), 'Undoing', ['undo']),
    });
  }

  private refresh(): void {
    const all = this.projects.all.flatMap(
      (server) => server.state?.changes.map((change) => ({ ...change, server })) ?? [],
    );
    // Two folders of one repository have the same changes.
    const now = [...new Map(all.map((change) => [change.uri, change])).values()];
    const keys = (changes: Pending[]) => changes.map(keyOf).join('\n');
    if (keys(now) !== keys(this.pending)) {
      this.pending = now;
      for (const key of this.details.keys()) {
        if (!now.some((change) => keyOf(change) === key)) this.details.delete(key);
      }
      for (const { uri } of vscode.workspace.textDocuments) {
        if ([ORIGINAL, PROPOSED].includes(uri.scheme) && this.find(uri)) this.rewritten.fire(uri);
      }
      const tooltip = `${counted(now.length, 'change')} to review`;
      this.tree.badge = { value: now.length, tooltip };
      setContext('hasChanges', now.length > 0);
      this.refreshed.fire(undefined);
      this.mark();
    }
    this.closeSettled();
    if (this.toOpen && !this.toOpen.server.state?.busy) {
      const { server, path } = this.toOpen;
      this.toOpen = undefined;
      // The diff would take the place of the file that the user is typing in.
      const isTyping = Date.now() - this.typedAt < MILLISECONDS_OF_REST;
      if (!isTyping) void this.open({ server, path }, { preserveFocus: true });
    }
  }

  private closeSettled(): void {
    const { tabGroups } = vscode.window;
    const tabs = tabGroups.all.flatMap((group) => group.tabs);
    const settled = tabs.filter(({ input }) => {
      if (!(input instanceof vscode.TabInputTextDiff) || input.modified.scheme !== PROPOSED)
        return false;
      return this.targetOf(input.modified)?.server.isReady && !this.find(input.modified);
    });
    void tabGroups.close(settled, true);
    if (!settled.some((tab) => tab.isActive && tab.group.isActive)) return;
    this.moveOn?.();
    this.moveOn = undefined;
  }

  private targetOf(uri: vscode.Uri): Target | undefined {
    const server = this.projects.named(uri.query);
    return server && { server, path: uri.path.slice(1), version: this.shown.get(uri.toString()) };
  }

  private find(uri: vscode.Uri): Pending | undefined {
    return this.pending.find((change) =>
      uri.scheme === 'file'
        ? vscode.Uri.parse(change.uri).fsPath === uri.fsPath
        : change.server.uri.toString() === uri.query && `/${change.path}` === uri.path,
    );
  }

  private detail(change: Pending): Promise<ChangeDetail | null> {
    const { server, path } = change;
    const detail = this.details.get(keyOf(change)) ?? server.request('onyx/change', { path });
    this.details.set(keyOf(change), detail);
    detail.catch(() => this.details.delete(keyOf(change)));
    return detail;
  }

  private async text(uri: vscode.Uri): Promise<string> {
    await this.targetOf(uri)?.server.ready(); // A diff may be restored before its server is.
    const change = this.find(uri);
    const detail = change && (await this.detail(change));
    if (detail) this.shown.set(uri.toString(), detail.version);
    return (uri.scheme === PROPOSED ? detail?.new : detail?.old) ?? '';
  }

  private row(change: Pending): vscode.TreeItem {
    const { server, path, added, removed, status } = change;
    const folder = [this.projects.all.length > 1 ? server.folder?.name : '', posix.dirname(path)];
    const where = folder.filter((part) => part && part !== '.').join('/');
    return {
      id: addressOf(LISTED, change).toString(),
      label: posix.basename(path),
      resourceUri: addressOf(LISTED, change),
      description: `${where}  +${added} −${removed}`.trim(),
      tooltip: `${path}: ${status}`,
      accessibilityInformation: { label: `${path}, ${status}, +${added} −${removed}` },
      command: { title: 'Show Diff', command: 'onyxcode.reviewChanges', arguments: [change] },
    };
  }

  private glyph(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const status = this.find(uri)?.status;
    if (!status) return undefined;
    const [badge, color] = GLYPHS[status];
    return new vscode.FileDecoration(badge, status, new vscode.ThemeColor(color));
  }

  /** The change, if its hunks' line numbers fit this text. */
  private async fitting(document: vscode.TextDocument) {
    const change = this.find(document.uri);
    const detail = change && change.status !== 'conflict' && (await this.detail(change));
    if (!detail) return undefined;
    const text = document.uri.scheme === PROPOSED ? detail.new : detail.old;
    return isSameText(text, document.getText()) ? { ...detail, server: change.server } : undefined;
  }

  private async lenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const isDiff = document.uri.scheme === PROPOSED;
    const lens = (line: number, title: string, name: string, target?: Target) => {
      const command = {
        title: title.replace(') ', ')\u00a0'),
        command: name && `onyxcode.${name}`,
        arguments: [target],
      };
      return new vscode.CodeLens(
        document.validateRange(new vscode.Range(line, 0, line, 0)),
        command,
      );
    };
    if (isDiff && this.find(document.uri)?.status === 'conflict') {
      return [lens(0, 'You have since edited the same lines. Undo that, or discard this.', '')];
    }
    const found = await this.fitting(document);
    if (!found) return [];
    const { server, path, version } = found;
    return found.hunks.flatMap(({ number, oldStart, newStart }) => {
      const line = isDiff ? newStart : oldStart;
      const target = { server, path, version, hunk: { number, of: found } };
      return [
        ...(isDiff ? [] : [lens(line, '$(diff) Onyx proposes a change', 'reviewChanges', target)]),
        lens(line, '$(check) Keep', 'keepFile', target),
        lens(line, '$(discard) Discard', 'discardFile', target),
      ];
    });
  }

  /** In the real file, tints the lines that would be replaced, and shows the new ones on hover. */
  private mark(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.uri.scheme !== 'file') continue;
      const draw = (found: ChangeDetail | undefined) => {
        const lines = found?.new?.split('\n') ?? [];
        const marks = (found?.hunks ?? [])
          .filter(({ oldStart, oldEnd }) => oldEnd > oldStart)
          .map(({ oldStart, oldEnd, newStart, newEnd }) => ({
            range: editor.document.validateRange(new vscode.Range(oldStart, 0, oldEnd - 1, 1e6)),
            hoverMessage: new vscode.MarkdownString('Onyx proposes:').appendCodeblock(
              lines.slice(newStart, newEnd).join('\n'),
              editor.document.languageId,
            ),
          }));
        editor.setDecorations(this.replaced, marks);
      };
      this.fitting(editor.document).then(draw, () => draw(undefined));
    }
  }

  private async open(target: Target | undefined, options: vscode.TextDocumentShowOptions = {}) {
    const [change] = target ? this.within(target) : [];
    if (!change) return;
    const title = `${posix.basename(change.path)} (Proposed)`;
    const sides = [addressOf(ORIGINAL, change), addressOf(PROPOSED, change)];
    await vscode.commands.executeCommand('vscode.diff', ...sides, title, options);
    this.closeSettled(); // It may have been settled while it opened.
  }

  private within({ server, path }: Target): Pending[] {
    return this.pending.filter((c) => c.server === server && (path ?? c.path) === c.path);
  }

  private async settleAll(action: 'keep' | 'discard'): Promise<void> {
    for (const server of new Set(this.pending.map((change) => change.server))) {
      await this.settle(action, { server });
    }
  }

  private settle(action: 'keep' | 'discard', given: Target | vscode.Uri): Promise<void> {
    const target = given instanceof vscode.Uri ? this.targetOf(given) : given;
    const settled = this.settling.then(() => target && this.settleNow(action, target));
    this.settling = settled.catch(() => undefined);
    return settled;
  }

  /** If the hunk is not found again, the server refuses its old version. */
  private async hunksOf({ hunk, version }: Target, change: Pending | undefined) {
    if (!hunk) return { version };
    const now = change && change.version !== version && (await this.detail(change));
    const number = now && renumbered(hunk.number, hunk.of, now);
    return number ? { version: now.version, hunks: [number] } : { version, hunks: [hunk.number] };
  }

  private async settleNow(action: 'keep' | 'discard', target: Target): Promise<void> {
    const { server, path } = target;
    const changes = this.within(target);
    const active = vscode.window.activeTextEditor?.document.uri;
    const inView = active?.scheme === PROPOSED ? this.find(active) : undefined;
    if (action === 'keep') {
      // An open file gets an edit in its buffer, which the editor can undo.
      const files = changes.filter(({ status }) => status === 'modified');
      await Promise.allSettled(
        files.map(async ({ uri }) => vscode.workspace.openTextDocument(vscode.Uri.parse(uri))),
      );
    }
    const hunks = await this.hunksOf(target, changes[0]);
    this.moveOn = inView && (() => this.showNext(action, inView));
    try {
      await server.request('onyx/settle', { action, path, ...hunks });
      await server.refresh();
    } finally {
      this.moveOn = undefined;
    }
  }

  private async showNext(action: 'keep' | 'discard', settled: Pending): Promise<void> {
    if (this.pending.length) await this.open(this.pending[0]);
    else if (action === 'keep' && settled.status !== 'deleted') {
      await vscode.commands.executeCommand('vscode.open', vscode.Uri.parse(settled.uri));
    }
  }
}

function keyOf({ uri, version, status }: Pending): string {
  return `${uri} ${version} ${status}`;
}

function addressOf(scheme: string, { server, path }: Pending): vscode.Uri {
  return vscode.Uri.from({ scheme, path: `/${path}`, query: server.uri.toString() });
}
