// Onyx Tab. VS Code's own inline edits are proposed API, so this draws decorations and binds Tab.

import * as vscode from 'vscode';
import { asRange, fromRange } from './attachments';
import { type Commands, setContext } from './commands';
import type { GhostText } from './ghostText';
import { onOneLine } from './text';

/** An edit and the move of the cursor that it causes are two events. */
const MILLISECONDS_TO_SETTLE = 25;
const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
const color = (id: string) => new vscode.ThemeColor(id);

interface Shown {
  editor: vscode.TextEditor;
  version: number;
  range: vscode.Range;
  text: string;
}

export class NextEdit {
  private readonly change = vscode.window.createTextEditorDecorationType({
    backgroundColor: color('diffEditor.removedTextBackground'),
    textDecoration: 'line-through',
    after: {
      color: color('editor.foreground'),
      backgroundColor: color('diffEditor.insertedTextBackground'),
      textDecoration: 'none',
    },
    overviewRulerColor: color('editorOverviewRuler.modifiedForeground'),
  });
  private readonly hint = vscode.window.createTextEditorDecorationType({
    after: { color: color('editorCodeLens.foreground'), fontStyle: 'italic', margin: '0 0 0 2em' },
  });
  private shown: Shown | undefined;
  private asking: vscode.CancellationTokenSource | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isEdited = false;
  /** The version that an accepted edit makes. Until the next edit is known, Tab types nothing. */
  private accepted: number | undefined;

  constructor(
    private readonly commands: Commands,
    ghostText: GhostText,
  ) {
    commands.keep(
      this.change,
      this.hint,
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (!contentChanges.length || document !== vscode.window.activeTextEditor?.document) return;
        this.isEdited = true;
        if (document.version !== this.accepted) this.accepted = undefined;
        this.show(undefined);
        this.soon();
      }),
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
        if (kind === Keyboard || kind === Mouse) this.accepted = undefined;
        this.soon();
      }),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.shown && this.show(this.shown)),
      vscode.window.onDidChangeActiveTextEditor(() => this.drop()),
    );
    commands.add({
      acceptNextEdit: () => this.accept(),
      suggestNextEdit: async () => {
        await commands.needing('onyx-zeta');
        await this.ask(true);
        if (!this.shown) vscode.window.setStatusBarMessage('Onyx has no next edit here.', 4000);
      },
      dismissSuggestion: async () => (await ghostText.dismiss()) || this.dismiss(),
    });
  }

  private soon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      // A move ends the server's search, so that is asked for again.
      if (this.isEdited || this.asking) return void this.ask(false);
      if (this.shown) return this.show(this.shown);
      const place = this.place();
      place?.server.notify('onyx/didMoveCursor', place.params);
    }, MILLISECONDS_TO_SETTLE);
  }

  private place() {
    const editor = vscode.window.activeTextEditor;
    const server = editor && this.commands.projects.of(editor.document.uri);
    if (!server?.isReady || !editor?.selection.isEmpty) return undefined;
    const textDocument = { uri: editor.document.uri.toString() };
    return { editor, server, params: { textDocument, position: asRange(editor.selection).end } };
  }

  private async ask(invoked: boolean): Promise<void> {
    const place = this.place();
    if (!place) return this.drop();
    this.asking?.cancel();
    const asking = new vscode.CancellationTokenSource();
    [this.asking, this.isEdited] = [asking, false];
    const { editor, server, params } = place;
    const { version } = editor.document;
    const request = server.request('onyx/nextEdit', { ...params, invoked }, asking.token);
    const edit = await request.catch(() => null);
    if (asking !== this.asking || version !== editor.document.version) return;
    const follows = version === this.accepted;
    [this.asking, this.accepted] = [undefined, undefined];
    this.show(
      edit ? { editor, version, range: fromRange(edit.range), text: edit.newText } : undefined,
    );
    if (follows) this.jump();
  }

  private drop(): void {
    this.asking?.cancel();
    [this.asking, this.accepted, this.isEdited] = [undefined, undefined, false];
    this.show(undefined);
  }

  private show(shown: Shown | undefined): void {
    if (this.shown && this.shown.editor !== shown?.editor) {
      for (const type of [this.change, this.hint]) this.shown.editor.setDecorations(type, []);
    }
    this.shown = shown;
    setContext('nextEdit', Boolean(shown ?? this.accepted));
    if (!shown) return;
    const { editor, range, text } = shown;
    const after = (contentText: string) => ({ after: { contentText } });
    const hoverMessage = new vscode.MarkdownString().appendCodeblock(
      text,
      editor.document.languageId,
    );
    editor.setDecorations(this.change, [
      { range, hoverMessage, renderOptions: after(onOneLine(text)) },
    ]);
    const endOf = (line: number) => {
      const { end } = editor.document.lineAt(line).range;
      return new vscode.Range(end, end);
    };
    const hints = [{ range: endOf(range.end.line), renderOptions: after('→ Tab') }];
    if (!isOnScreen(shown)) {
      const renderOptions = after(`Tab to jump to line ${range.start.line + 1}`);
      hints.push({ range: endOf(editor.selection.active.line), renderOptions });
    }
    editor.setDecorations(this.hint, hints);
  }

  private jump(): void {
    if (!this.shown) return;
    const { editor, range } = this.shown;
    editor.selection = new vscode.Selection(range.start, range.start);
    editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private async accept(): Promise<void> {
    const { shown } = this;
    if (this.accepted) return;
    if (!shown || shown.version !== shown.editor.document.version) {
      return vscode.commands.executeCommand('tab');
    }
    if (!isOnScreen(shown)) return this.jump(); // Nothing is changed unseen.
    const { editor, range, text } = shown;
    const { document } = editor;
    const after = document.getText().length - document.offsetAt(range.end);
    this.accepted = document.version + 1;
    await editor.edit((edit) => edit.replace(range, text));
    if (document.version !== this.accepted) return this.drop();
    const end = document.positionAt(document.getText().length - after);
    editor.selection = new vscode.Selection(end, end);
    this.tell('onyx/didAccept', document.uri);
  }

  private dismiss(): void {
    if (this.shown) this.tell('onyx/didDismiss', this.shown.editor.document.uri);
    this.drop();
  }

  private tell(method: 'onyx/didAccept' | 'onyx/didDismiss', uri: vscode.Uri): void {
    const textDocument = { uri: uri.toString() };
    this.commands.projects.of(uri)?.notify(method, { textDocument, kind: 'nextEdit' });
  }
}

function isOnScreen({ editor, range }: Shown): boolean {
  const { line } = range.start;
  // Just after a jump, the editor has not yet said that it has scrolled.
  if (editor.selection.active.line === line) return true;
  return editor.visibleRanges.some(({ start, end }) => start.line <= line && line <= end.line);
}
