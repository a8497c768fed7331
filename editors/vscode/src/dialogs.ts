// The editor's own dialogs. Text from a model, a file or a server stays text in them.

import * as vscode from 'vscode';
import type { Approval, Question } from './protocol';
import { plain } from './text';

const MOST_BUTTONS = 3;

export async function notify(
  level: 'info' | 'warning' | 'error',
  text: string,
  ...buttons: string[]
): Promise<string | undefined> {
  const name = { info: 'Information', warning: 'Warning', error: 'Error' } as const;
  return vscode.window[`show${name[level]}Message`](plain(text), ...buttons);
}

export async function confirm(text: string, button: string, detail?: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(text, { modal: true, detail }, button)) === button;
}

export async function askForText(prompt: string, options: vscode.InputBoxOptions = {}) {
  const text = await vscode.window.showInputBox({ prompt, ignoreFocusOut: true, ...options });
  return text?.trim() || undefined;
}

/** A quick pick of things to do. `label` may hold an icon, so put others' text through `plain`. */
export async function offer(
  title: string,
  choices: (vscode.QuickPickItem & { act?: () => unknown })[],
): Promise<void> {
  const chosen = await vscode.window.showQuickPick(choices, {
    title,
    matchOnDescription: true,
  });
  await chosen?.act?.();
}

/** For a question that does not belong to the chat. */
export async function askNatively(question: Question | Approval, token: vscode.CancellationToken) {
  const options = question.type === 'question' ? question.options : [];
  if (!options.length) return confirm(question.text, 'Yes');
  if (options.length <= MOST_BUTTONS) {
    const buttons = options.map((title) => ({ title, isCloseAffordance: title === 'Cancel' }));
    const chosen = await vscode.window.showInformationMessage(
      question.text,
      { modal: true },
      ...buttons,
    );
    return chosen?.title ?? null;
  }
  const items = options.map((option) => ({ label: plain(option), option }));
  const title = { title: question.text, ignoreFocusOut: true };
  return (await vscode.window.showQuickPick(items, title, token))?.option ?? null;
}

export async function askWhereToSave(
  folder: vscode.Uri,
  name: string,
  filters: Record<string, string[]>,
) {
  const defaultUri = vscode.Uri.joinPath(folder, name);
  return vscode.window.showSaveDialog({ defaultUri, filters });
}
