// Explain, fix, edit and generate tests: from the light bulb, the menu and the palette.

import * as vscode from 'vscode';
import { asRange } from './attachments';
import type { Chat } from './chat';
import type { Commands } from './commands';
import { askForText } from './dialogs';
import { linesOf, plain } from './text';

const MOST_FIXES = 5;
const { QuickFix, RefactorRewrite } = vscode.CodeActionKind;

export function addActions(commands: Commands, chat: Chat): void {
  const working = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor('editor.rangeHighlightBackground'),
  });

  /** `more` may ask the user, or choose another range. If it gives nothing, nothing is done. */
  async function act(command: string, more: (editor: vscode.TextEditor) => unknown = () => ({})) {
    const editor = vscode.window.activeTextEditor;
    const server = editor && commands.projects.of(editor.document.uri);
    if (!server) throw new Error('Onyx works on the saved files of an open folder.');
    await commands.needing('onyx-chat', server);
    const target = { uri: editor.document.uri.toString(), range: asRange(editor.selection) };
    editor.setDecorations(working, [editor.selection]);
    try {
      const details = (await more(editor)) as object | undefined;
      const params = { command, arguments: [{ ...target, ...details }] };
      if (details)
        await chat.inView(() => server.request('workspace/executeCommand', params), server);
    } finally {
      editor.setDecorations(working, []);
    }
  }

  commands.add({
    explain: () => act('onyx.explain'),
    generateTests: () => act('onyx.generateTests'),
    fix: (chosen?: unknown) =>
      act('onyx.fixDiagnostic', (editor) => {
        const problem = chosen instanceof vscode.Diagnostic ? chosen : nearestProblem(editor);
        if (!problem) return { message: 'The user thinks that this code has a bug.' };
        return { range: asRange(problem.range), message: problem.message };
      }),
    editSelection: () =>
      act('onyx.editSelection', async ({ selection }) => {
        const [first, last] = linesOf(selection) ?? [selection.start.line + 1];
        const instruction = await askForText('The edit will wait for you as a diff.', {
          title: last && last > first ? `Edit lines ${first}-${last}` : `Edit line ${first}`,
          placeHolder: 'What should change?',
        });
        return instruction && { instruction };
      }),
  });

  const provider: vscode.CodeActionProvider = {
    provideCodeActions(document, range, { diagnostics }) {
      const server = commands.projects.of(document.uri);
      if (!server?.state || server.state.blocked) return [];
      const fixes = diagnostics.filter(isSerious).slice(0, MOST_FIXES);
      const rewrites = range.isEmpty ? [] : Object.entries(REWRITES);
      return [
        ...fixes.map((problem) => {
          const title = `Fix with Onyx: ${plain(problem.message.split('\n')[0] ?? '')}`;
          return { ...action(title, 'fix', QuickFix, problem), diagnostics: [problem] };
        }),
        ...rewrites.map(([name, title]) => action(title, name, RefactorRewrite)),
      ];
    },
  };
  const kinds = { providedCodeActionKinds: [QuickFix, RefactorRewrite] };
  commands.keep(
    working,
    vscode.languages.registerCodeActionsProvider({ scheme: 'file' }, provider, kinds),
  );
}

const REWRITES = {
  editSelection: 'Edit with Onyx…',
  explain: 'Explain with Onyx',
  generateTests: 'Generate tests with Onyx',
};

function action(title: string, name: string, kind: vscode.CodeActionKind, ...rest: unknown[]) {
  return { title, kind, command: { title, command: `onyxcode.${name}`, arguments: rest } };
}

function isSerious({ severity }: vscode.Diagnostic): boolean {
  return severity <= vscode.DiagnosticSeverity.Warning;
}

function nearestProblem({ document, selection }: vscode.TextEditor) {
  const [first, last] = [selection.start.line, selection.end.line];
  return vscode.languages
    .getDiagnostics(document.uri)
    .filter(isSerious)
    .find(({ range }) => range.start.line <= last && first <= range.end.line);
}
