// The window's servers: one for each workspace folder, started when the folder is first used.

import { mkdirSync } from 'node:fs';
import * as vscode from 'vscode';
import { askNatively } from './dialogs';
import type { ChatEvent, PartialCompletion } from './protocol';
import { type Listener, Server } from './server';

interface Manifest {
  contributes: { configuration: { properties: object }[] };
}

export class Projects implements Listener {
  readonly output = vscode.window.createOutputChannel('Onyx', { log: true });
  private readonly changes = new vscode.EventEmitter<Server>();
  private readonly starts = new vscode.EventEmitter<Server>();
  private readonly events = new vscode.EventEmitter<[Server, ChatEvent]>();
  private readonly partials = new vscode.EventEmitter<PartialCompletion>();
  /** A server's health or state has changed, or it has become the current one. */
  readonly onDidChange = this.changes.event;
  readonly onDidStart = this.starts.event;
  readonly onEvent = this.events.event;
  readonly onPartial = this.partials.event;
  /** The one that the chat, the pills and the views show. It follows the editor, unless busy. */
  current: Server;
  ask: Listener['ask'] = (_, question, token) => askNatively(question, token);
  unsent: Listener['unsent'] = () => undefined;
  private readonly servers = new Map<string, Server>();

  constructor(private readonly context: vscode.ExtensionContext) {
    this.current = this.ofEditor() ?? this.first();
    context.subscriptions.push(
      this.output,
      vscode.window.onDidChangeActiveTextEditor(() => {
        const server = this.ofEditor();
        if (server && !this.current.state?.busy) this.select(server);
      }),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.dropClosed()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration('onyx.path')) void this.restart();
        else if (['onyx', 'onyxcode'].some((name) => change.affectsConfiguration(name))) {
          const settings = this.settings();
          for (const server of this.all) {
            server.notify('workspace/didChangeConfiguration', { settings });
          }
        }
      }),
    );
  }

  get all(): Server[] {
    return [...this.servers.values()];
  }

  /** The server of a file or a workspace folder. */
  of(uri: vscode.Uri): Server | undefined {
    const folder = uri.scheme === 'file' ? vscode.workspace.getWorkspaceFolder(uri) : undefined;
    return folder && this.serverFor(folder.uri, folder);
  }

  named(uri: string): Server | undefined {
    return this.servers.get(uri) ?? this.of(vscode.Uri.parse(uri));
  }

  select(server: Server): void {
    if (server === this.current) return;
    this.current = server;
    this.changed(server);
  }

  async restart(): Promise<void> {
    await Promise.all(this.all.map((server) => server.restart()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.all.map((server) => server.stop()));
  }

  changed(server: Server): void {
    this.changes.fire(server);
  }

  started(server: Server): void {
    this.starts.fire(server);
  }

  event(server: Server, event: ChatEvent): void {
    this.events.fire([server, event]);
  }

  partial(completion: PartialCompletion): void {
    this.partials.fire(completion);
  }

  /** Only the user's own. Onyx reads a project's settings itself, and knows which to believe. */
  settings(): object {
    const { contributes } = this.context.extension.packageJSON as Manifest;
    const keys = contributes.configuration.slice(1).flatMap((part) => Object.keys(part.properties));
    const configuration = vscode.workspace.getConfiguration();
    const values = keys.map((key) => [key, configuration.inspect(key)?.globalValue] as const);
    return Object.fromEntries(values.filter(([, value]) => value !== undefined));
  }

  private ofEditor(): Server | undefined {
    const editor = vscode.window.activeTextEditor;
    return editor && this.of(editor.document.uri);
  }

  private first(): Server {
    const folder = vscode.workspace.workspaceFolders?.find(({ uri }) => uri.scheme === 'file');
    if (folder) return this.serverFor(folder.uri, folder);
    const empty = vscode.Uri.joinPath(this.context.globalStorageUri, 'no-folder');
    mkdirSync(empty.fsPath, { recursive: true });
    return this.serverFor(vscode.Uri.file(empty.fsPath), undefined);
  }

  private serverFor(uri: vscode.Uri, folder: vscode.WorkspaceFolder | undefined): Server {
    const server = this.servers.get(uri.toString()) ?? new Server(uri, folder, this);
    this.servers.set(uri.toString(), server);
    return server;
  }

  private dropClosed(): void {
    const open = vscode.workspace.workspaceFolders?.map(({ uri }) => uri.toString()) ?? [];
    for (const [uri, server] of this.servers) {
      if (open.includes(uri)) continue;
      this.servers.delete(uri);
      void server.stop();
    }
    if (!this.all.includes(this.current)) this.current = this.first();
    this.changed(this.current);
  }
}
