// A webview view that speaks a table of messages, and can load nothing but its own files.

import * as vscode from 'vscode';
import type { Commands } from './commands';
import type { Message } from './messages';

export type Handlers<From> = { [Name in keyof From]: (message: From[Name]) => unknown };

export class Page<To, From extends { ready: object }> implements vscode.WebviewViewProvider {
  view: vscode.WebviewView | undefined;
  /** Whether its script has started. Until then messages are dropped, and `ready` sends it all. */
  isReady = false;
  private waiting: (() => void)[] = [];

  constructor(
    private readonly name: 'chat' | 'models',
    private readonly commands: Commands,
    private readonly handlers: Handlers<From>,
  ) {
    const options = { webviewOptions: { retainContextWhenHidden: true } };
    commands.keep(vscode.window.registerWebviewViewProvider(`onyx.${name}`, this, options));
  }

  post(message: Message<To>): void {
    if (this.isReady) void this.view?.webview.postMessage(message);
  }

  async show({ preserveFocus = false } = {}): Promise<void> {
    if (this.view) this.view.show(preserveFocus);
    else await vscode.commands.executeCommand(`onyx.${this.name}.focus`, { preserveFocus });
    if (!this.isReady) await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = (this.view = view);
    const dist = vscode.Uri.joinPath(this.commands.context.extensionUri, 'dist');
    const address = (suffix: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(dist, this.name + suffix)).toString();
    const own = ['script', 'style', 'font'].map((kind) => `${kind}-src ${webview.cspSource}`);
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; ${own.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="${address('.css')}">
</head>
<body><div id="root"></div><script src="${address('.js')}"></script></body>
</html>`;
    webview.onDidReceiveMessage((message: Message<From>) => this.receive(message));
    view.onDidDispose(() => {
      if (this.view === view) [this.view, this.isReady] = [undefined, false];
    });
  }

  private async receive(message: Message<From>): Promise<void> {
    const isFirst = message.type === 'ready';
    this.isReady ||= isFirst;
    const handle = this.handlers[message.type] as (message: unknown) => unknown;
    await this.commands.guarded(() => handle(message));
    if (isFirst) for (const resolve of this.waiting.splice(0)) resolve();
  }
}
