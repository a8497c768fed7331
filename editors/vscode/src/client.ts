// The language client. It syncs documents and takes edits; the other features are drawn by hand.

import type { ChildProcess } from 'node:child_process';
import * as vscode from 'vscode';
import * as lsp from 'vscode-languageclient/node';
import { notify } from './dialogs';

// Several servers would register the same commands, and each would answer for every file.
const OWN_FEATURES = [
  'workspace/executeCommand',
  'textDocument/inlineCompletion',
  'textDocument/codeAction',
];

export interface Launch {
  child: ChildProcess;
  folder: vscode.WorkspaceFolder | undefined;
  settings: object;
  output: vscode.LogOutputChannel;
}

export class Client extends lsp.BaseLanguageClient {
  private readonly child: ChildProcess;

  constructor({ child, folder, settings, output }: Launch) {
    super('onyx', 'Onyx', {
      // The project may be the repository around the folder, and the server knows its bounds.
      documentSelector: [{ scheme: 'file' }],
      workspaceFolder: folder,
      initializationOptions: { settings },
      outputChannel: output,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => ({ action: lsp.CloseAction.DoNotRestart, handled: true }),
      },
      middleware: { workspace: { handleApplyEdit: applyAndSave } },
    });
    this.child = child;
    this.onNotification(lsp.ShowMessageNotification.type, ({ type, message }) => {
      void notify(type <= lsp.MessageType.Warning ? 'warning' : 'info', message);
    });
    this.onRequest(lsp.ShowMessageRequest.type, async ({ message, actions = [] }) => {
      const chosen = await notify('info', message, ...actions.map(({ title }) => title));
      return actions.find(({ title }) => title === chosen) ?? null;
    });
  }

  override registerFeature(feature: lsp.StaticFeature | lsp.DynamicFeature<unknown>): void {
    if (!(
      'registrationType' in feature && OWN_FEATURES.includes(feature.registrationType.method)
    )) {
      super.registerFeature(feature);
    }
  }

  /** A failure is shown once, with its fix, by whoever watches the server's health. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    const onyx = { chat: true, events: true, panel: true, partial: true };
    params.capabilities.experimental = { onyx };
  }

  protected createMessageTransports(): Promise<lsp.MessageTransports> {
    return Promise.resolve({
      reader: new lsp.StreamMessageReader(this.child.stdout!),
      writer: new lsp.StreamMessageWriter(this.child.stdin!),
    });
  }
}

/** A file with no unsaved work is saved, so that the agent's next command sees the edit. */
async function applyAndSave(
  params: lsp.ApplyWorkspaceEditParams,
  apply: lsp.ApplyWorkspaceEditRequest.HandlerSignature,
) {
  const edited = (params.edit.documentChanges ?? [])
    .filter((change) => lsp.TextDocumentEdit.is(change))
    .map((change) => change.textDocument.uri);
  const clean = vscode.workspace.textDocuments.filter(
    (document) => !document.isDirty && edited.includes(document.uri.toString()),
  );
  const result = await apply(params, new vscode.CancellationTokenSource().token);
  await Promise.all(clean.map(async (document) => document.isDirty && document.save()));
  return result;
}
