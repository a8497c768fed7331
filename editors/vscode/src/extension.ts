import type * as vscode from 'vscode';
import { addActions } from './actions';
import { addAgentViews } from './agentViews';
import { Chat } from './chat';
import { Commands } from './commands';
import { GhostText } from './ghostText';
import { addGit } from './git';
import { addLicense } from './license';
import { Models } from './models';
import { NextEdit } from './nextEdit';
import { addPrivacy } from './privacy';
import { Projects } from './projects';
import { Review } from './review';
import { addSetup } from './setup';
import { addStatusBar } from './statusBar';

let projects: Projects | undefined;

export function activate(context: vscode.ExtensionContext): void {
  projects = new Projects(context);
  const commands = new Commands(context, projects);
  const chat = new Chat(commands);
  const models = new Models(commands);
  const refreshAgentViews = addAgentViews(commands);
  new NextEdit(commands, new GhostText(commands));
  new Review(commands);
  addActions(commands, chat);
  addGit(commands, chat);
  addLicense(commands);
  addPrivacy(commands);
  addStatusBar(commands);
  addSetup(commands);
  commands.add({
    refresh() {
      refreshAgentViews();
      return models.refresh();
    },
  });
}

export function deactivate(): Promise<void> | undefined {
  return projects?.stop();
}
