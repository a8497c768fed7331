// What only the editor knows: the open file, the problems and the terminal's output.

import { relative, sep } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import * as vscode from 'vscode';
import type { Commands } from './commands';
import type { EditorChip } from './messages';
import type { Attachment, MenuItem, Range } from './protocol';
import type { Server } from './server';
import { endOf, isInside, linesOf, mentions } from './text';

const TERMINAL_CHARACTERS = 16_000;
const MOST_PROBLEMS = 100;

export const EDITOR_MENTIONS: MenuItem[] = [
  { label: '@problems', insert: '@problems', detail: 'The errors and warnings in Problems' },
  { label: '@terminal', insert: '@terminal', detail: "The terminal's last command and its output" },
];

/** `vscode.Range` becomes a pair in JSON. */
export function asRange({ start, end }: vscode.Range): Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export function fromRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function pathIn(server: Server, uri: vscode.Uri): string {
  return relative(server.uri.fsPath, uri.fsPath).replaceAll(sep, '/');
}

/** The file that the user is in, or was in before they went to a diff or a report. */
export function fileEditor(): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor?.document.uri.scheme === 'file');
}

export class Attachments {
  private readonly runs = new WeakMap<vscode.Terminal, { command: string; output: string }>();

  constructor(private readonly commands: Commands) {
    commands.keep(
      vscode.window.onDidStartTerminalShellExecution((start) => this.record(start)),
      vscode.languages.onDidChangeDiagnostics(({ uris }) =>
        uris.forEach((uri) => this.publish(uri)),
      ),
    );
  }

  chip(server: Server): EditorChip | null {
    const editor = this.editorOf(server);
    if (!editor) return null;
    return { path: pathIn(server, editor.document.uri), lines: linesOf(editor.selection) };
  }

  of(server: Server, text: string, withEditor: boolean): Attachment[] {
    const found: Attachment[] = [];
    const editor = withEditor && this.editorOf(server);
    if (editor) {
      const uri = editor.document.uri.toString();
      found.push({ kind: 'file', uri, range: asRange(editor.selection) });
    }
    if (mentions(text, 'problems')) found.push(...this.problems(server));
    if (mentions(text, 'terminal')) found.push({ kind: 'terminal', text: this.terminal() });
    return found;
  }

  private editorOf(server: Server): vscode.TextEditor | undefined {
    const editor = fileEditor();
    return editor && this.commands.projects.of(editor.document.uri) === server ? editor : undefined;
  }

  private problems(server: Server): Attachment[] {
    let room = MOST_PROBLEMS;
    const found = vscode.languages.getDiagnostics().flatMap(([uri, all]): Attachment[] => {
      if (uri.scheme !== 'file' || !isInside(uri.fsPath, server.uri.fsPath)) return [];
      const serious = all.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
      const lines = serious.slice(0, room).map(({ range, severity, message }) => {
        const kind = vscode.DiagnosticSeverity[severity].toLowerCase();
        return `${pathIn(server, uri)}:${range.start.line + 1}: ${kind}: ${message}`;
      });
      room -= lines.length;
      return lines.length
        ? [{ kind: 'problems', uri: uri.toString(), text: lines.join('\n') }]
        : [];
    });
    if (!found.length) throw new Error('@problems: the editor reports no errors or warnings.');
    return found;
  }

  private terminal(): string {
    const run = vscode.window.activeTerminal && this.runs.get(vscode.window.activeTerminal);
    if (!run) {
      throw new Error(
        '@terminal: no command has been seen in the active terminal. It needs shell integration.',
      );
    }
    return `$ ${run.command}\n${stripVTControlCharacters(run.output).replace(/\r+\n/g, '\n')}`;
  }

  /** Only a terminal's last command is held, and only in memory. */
  private async record({ terminal, execution }: vscode.TerminalShellExecutionStartEvent) {
    const run = { command: execution.commandLine.value, output: '' };
    this.runs.set(terminal, run);
    for await (const text of execution.read()) {
      run.output = endOf(run.output + text, TERMINAL_CHARACTERS);
    }
  }

  /** So that the model hears what its edit broke. */
  private publish(uri: vscode.Uri): void {
    const isOpen = vscode.workspace.textDocuments.some((open) => open.uri.path === uri.path);
    if (!isOpen || uri.scheme !== 'file') return;
    const diagnostics = vscode.languages
      .getDiagnostics(uri)
      .map(({ range, severity, message }) => ({
        range: asRange(range),
        severity: severity + 1,
        message,
      }));
    for (const server of this.commands.projects.all) {
      server.notify('onyx/didChangeDiagnostics', { uri: uri.toString(), diagnostics });
    }
  }
}
