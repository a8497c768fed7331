// What every command shares: its registration, its errors, its progress and its output.

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { ErrorCodes, LSPErrorCodes, ResponseError } from 'vscode-languageclient/node';
import { notify } from './dialogs';
import { FIXES } from './program';
import type { Projects } from './projects';
import type { JobResult, Output } from './protocol';
import { program, type Server, Unavailable } from './server';
import { describe, lastLines, plain } from './text';

const REPORTS = 'onyx-report';
const LONGEST_NOTIFICATION = 800;
const SUFFIXES: Record<string, string> = { markdown: '.md', diff: '.diff', json: '.json' };

/** A crash or a restart also ends the requests that wait, and is reported by itself. */
export function isCancellation(error: unknown): boolean {
  const codes: number[] = [LSPErrorCodes.RequestCancelled, ErrorCodes.PendingResponseRejected];
  const isAnswer = error instanceof ResponseError && codes.includes(error.code);
  return isAnswer || error instanceof vscode.CancellationError;
}

export function setContext(key: string, value: boolean): void {
  if (contexts.get(key) === value) return;
  contexts.set(key, value);
  void vscode.commands.executeCommand('setContext', `onyx.${key}`, value);
}
const contexts = new Map<string, boolean>();

export class Commands {
  private readonly reports = new Map<string, string>();
  private readonly reportChanges = new vscode.EventEmitter<vscode.Uri>();

  constructor(
    readonly context: vscode.ExtensionContext,
    readonly projects: Projects,
  ) {
    this.keep(
      vscode.workspace.registerTextDocumentContentProvider(REPORTS, {
        onDidChange: this.reportChanges.event,
        provideTextDocumentContent: (uri) => this.reports.get(uri.path) ?? '',
      }),
    );
  }

  keep(...disposables: vscode.Disposable[]): void {
    this.context.subscriptions.push(...disposables);
  }

  /** Each name follows `onyxcode.`, since the server's own commands follow `onyx.`. */
  add(handlers: Record<string, (...parameters: never[]) => unknown>): void {
    for (const [name, handle] of Object.entries(handlers)) {
      const guarded = (...parameters: never[]) => this.guarded(() => handle(...parameters));
      this.keep(vscode.commands.registerCommand(`onyxcode.${name}`, guarded));
    }
  }

  async execute(name: string, ...parameters: unknown[]): Promise<void> {
    await vscode.commands.executeCommand(`onyxcode.${name}`, ...parameters);
  }

  async guarded(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (error instanceof Unavailable) void this.offerFixes(error.server);
      else if (!isCancellation(error)) void notify('error', describe(error));
    }
  }

  /** The server, once it is ready. If it lacks `plugin`, that is offered and the command ends. */
  async needing(plugin: string, server = this.projects.current): Promise<Server> {
    await server.ready();
    if (server.plugins.includes(plugin)) return server;
    void this.guarded(async () => {
      const text = `That needs the plugin ${plugin}. Install it here, or with \`onyx plugins install ${plugin}\`.`;
      if (await notify('info', text, 'Install')) await this.installPlugin(plugin);
    });
    throw new vscode.CancellationError();
  }

  /** Runs a command that may take a while, with a bar that can cancel it. */
  async run(server: Server, title: string, words: string[]) {
    const location = vscode.ProgressLocation.Notification;
    return vscode.window.withProgress({ location, title, cancellable: true }, (bar, token) => {
      let shown = 0;
      return server.run(words, {
        token,
        onProgress({ label, done, total }) {
          const percent = total ? (100 * done) / total : shown;
          bar.report({ message: plain(label), increment: percent - shown || undefined });
          shown = percent;
        },
      });
    });
  }

  /** Runs a command, and shows what it says: in a notification if that is short. */
  async tell(server: Server, title: string, words: string[]): Promise<void> {
    const result = await this.run(server, title, words).catch(async (error: unknown) => {
      // A check that fails, such as `doctor`, has printed why.
      const said = error instanceof ResponseError && (error.data as JobResult | undefined);
      if (said && said.outputs.length) await this.show(title, said);
      throw error;
    });
    await this.show(title, result);
  }

  private async show(title: string, { outputs, notices }: JobResult): Promise<void> {
    const text = outputs.map((output) => output.text).join('\n');
    const isShort = text.length < LONGEST_NOTIFICATION && !text.trim().includes('\n');
    if (!isShort) await this.report(title, { text, syntax: outputs[0]?.syntax ?? null });
    const said = [isShort ? text.trim() : '', ...notices]
      .filter(Boolean)
      .reduce((all, next) => all + (/[^.:?!]$/.test(all) ? '. ' : ' ') + next, '')
      .trim();
    if (said) void notify('info', said);
  }

  /** Opens text as a read-only document. */
  async report(title: string, { text, syntax }: Output): Promise<void> {
    const path = `/${title.replace(/[\\/]/g, ' ')}${SUFFIXES[syntax ?? ''] ?? ''}`;
    const uri = vscode.Uri.from({ scheme: REPORTS, path });
    this.reports.set(path, text);
    this.reportChanges.fire(uri);
    await vscode.window.showTextDocument(uri);
  }

  /** Not through the server, which may be the plugin that is missing. */
  async installPlugin(plugin: string): Promise<void> {
    const bar = { location: vscode.ProgressLocation.Notification, title: `Installing ${plugin}` };
    await vscode.window.withProgress(bar, () => this.spawn(['plugins', 'install', plugin]));
    await this.projects.restart();
  }

  /** Runs `onyx WORDS` as a process of its own, and returns what it prints. */
  async spawn(words: string[], input = ''): Promise<string> {
    const server = this.projects.current;
    const path = program();
    if (!path) throw new Unavailable(server);
    const options = { cwd: server.uri.fsPath, maxBuffer: Infinity, windowsHide: true };
    const running = promisify(execFile)(path, words, options);
    running.child.stdin?.on('error', () => undefined).end(input); // It may exit unread.
    try {
      return (await running).stdout;
    } catch (error) {
      const { stderr = '' } = error as { stderr?: string };
      this.projects.output.error(stderr);
      throw new Error(lastLines(stderr) || describe(error), { cause: error });
    }
  }

  async offerFixes({ health }: Server): Promise<void> {
    if (health.kind !== 'broken') return;
    const chosen = await notify('error', `${health.title}. ${health.detail}`, ...health.fixes);
    if (chosen) await this.guarded(() => this.fix(chosen));
  }

  async fix(fix: string): Promise<void> {
    if (fix === FIXES.addEditor) await this.installPlugin('onyx-editor');
    if (fix === FIXES.install) await this.execute('showWalkthrough', 'install');
    if (fix === FIXES.locate) await this.execute('locate');
    if (fix === FIXES.output) this.projects.output.show();
    if (fix === FIXES.restart) await this.projects.restart();
  }
}
