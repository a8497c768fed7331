// Ghost text. Its first line shows as soon as it is written, and the rest when that is.

import * as vscode from 'vscode';
import { asRange, fromRange } from './attachments';
import { type Commands, setContext } from './commands';
import type { PartialCompletion } from './protocol';
import type { Completion, Server } from './server';

const [INVOKED, AUTOMATIC] = [1, 2];

/** One request. VS Code takes one answer from a provider, so it is made to ask again for more. */
interface Search {
  document: vscode.TextDocument;
  version: number;
  position: vscode.Position;
  /** VS Code never asks twice for what the user asked for by hand, so that comes whole. */
  isInvoked: boolean;
  source: vscode.CancellationTokenSource;
  best: Completion | undefined;
  shown: Completion | undefined;
  /** It has grown, and VS Code has been told to ask again. */
  isAwaited: boolean;
  wake: () => void;
}

export class GhostText implements vscode.InlineCompletionItemProvider {
  private search: Search | undefined;

  constructor(private readonly commands: Commands) {
    commands.keep(
      vscode.languages.registerInlineCompletionItemProvider({ scheme: 'file' }, this),
      commands.projects.onPartial((completion) => this.grow(completion)),
    );
    commands.add({
      didAcceptCompletion: (uri: vscode.Uri) => this.tell('onyx/didAccept', uri),
      async toggleAutocomplete() {
        const settings = vscode.workspace.getConfiguration('onyxcode.autocomplete');
        await commands.needing('onyx-fim');
        const isOn = !settings.get('enabled', true);
        await settings.update('enabled', isOn, vscode.ConfigurationTarget.Global);
        vscode.window.setStatusBarMessage(`Autocomplete is ${isOn ? 'on' : 'off'}.`, 4000);
      },
    });
  }

  async provideInlineCompletionItems(
    document: vscode.TextDocument,
    position: vscode.Position,
    { triggerKind }: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    const server = this.commands.projects.of(document.uri);
    if (!server?.isReady) return [];
    // After an edit by command, VS Code asks about where the cursor was. That would move Onyx's.
    const editor = vscode.window.activeTextEditor;
    if (editor?.document === document && !editor.selection.contains(position)) return [];
    let search = this.search;
    if (!(search?.isAwaited && isAt(search, document, position))) {
      const isInvoked = triggerKind === vscode.InlineCompletionTriggerKind.Invoke;
      const begun = (search = this.begin(server, document, position, isInvoked));
      const watch = token.onCancellationRequested(() => begun.source.cancel());
      await new Promise<void>((resolve) => (begun.wake = resolve));
      watch.dispose();
    }
    search.isAwaited = false;
    const found = (search.shown = search.best);
    if (search === this.search) setContext('ghostText', Boolean(found));
    if (!found) return [];
    const command = {
      title: '',
      command: 'onyxcode.didAcceptCompletion',
      arguments: [document.uri],
    };
    return [new vscode.InlineCompletionItem(found.insertText, fromRange(found.range), command)];
  }

  /** Returns whether there was any. */
  async dismiss(): Promise<boolean> {
    const { search } = this;
    this.search = undefined;
    search?.source.cancel();
    setContext('ghostText', false);
    await vscode.commands.executeCommand('editor.action.inlineSuggest.hide');
    if (!search?.shown || !isCurrent(search)) return false;
    this.tell('onyx/didDismiss', search.document.uri);
    return true;
  }

  private begin(
    server: Server,
    document: vscode.TextDocument,
    position: vscode.Position,
    isInvoked: boolean,
  ) {
    this.search?.source.cancel();
    const source = new vscode.CancellationTokenSource();
    const search: Search = (this.search = {
      document,
      version: document.version,
      position,
      isInvoked,
      source,
      best: undefined,
      shown: undefined,
      isAwaited: false,
      wake: () => undefined,
    });
    const params = {
      textDocument: { uri: document.uri.toString() },
      position: asRange(new vscode.Range(position, position)).start,
      context: { triggerKind: isInvoked ? INVOKED : AUTOMATIC },
    };
    void server
      .request('textDocument/inlineCompletion', params, source.token)
      .catch(() => ({ items: [] }))
      .then(({ items: [whole] }) => this.end(search, whole));
    return search;
  }

  private grow(completion: PartialCompletion): void {
    const { search } = this;
    const { uri, version } = completion.textDocument;
    const isOurs = search?.version === version && search.document.uri.toString() === uri;
    if (
      !isOurs ||
      search.isInvoked ||
      search.best ||
      !fromRange(completion.range).contains(search.position)
    )
      return;
    search.best = completion;
    search.wake();
  }

  private end(search: Search, whole: Completion | undefined): void {
    search.best = whole;
    search.wake();
    const hasChanged = search.shown && search.shown.insertText !== whole?.insertText;
    if (!hasChanged || search !== this.search || !isCurrent(search)) return;
    search.isAwaited = Boolean(whole);
    // A plain trigger would keep the first line in front, as one of two suggestions.
    void vscode.commands.executeCommand(
      `editor.action.inlineSuggest.${whole ? 'showNext' : 'hide'}`,
    );
  }

  private tell(method: 'onyx/didAccept' | 'onyx/didDismiss', uri: vscode.Uri): void {
    const textDocument = { uri: uri.toString() };
    this.commands.projects.of(uri)?.notify(method, { textDocument, kind: 'completion' });
  }
}

function isAt(search: Search, document: vscode.TextDocument, position: vscode.Position): boolean {
  const isSame = search.document === document && search.version === document.version;
  return isSame && search.position.isEqual(position);
}

function isCurrent(search: Search): boolean {
  const editor = vscode.window.activeTextEditor;
  return editor !== undefined && isAt(search, editor.document, editor.selection.active);
}
