// Worktree runs, and the drafts of a commit message and a pull request.

import * as vscode from 'vscode';
import type { Chat } from './chat';
import { type Commands, setContext } from './commands';
import { confirm, notify, offer } from './dialogs';
import type { Server } from './server';
import { counted, plain } from './text';

const ALL_IS_LOST = 'All the work there is deleted. This cannot be undone.';

interface Worktree {
  id: string;
  branch: string;
  in_use?: boolean;
}

/** The part of the Git extension's API that is used here. */
interface GitExtension {
  getAPI(version: 1): { getRepository(uri: vscode.Uri): { inputBox: { value: string } } | null };
}

export function addGit(commands: Commands, chat: Chat): void {
  const { projects } = commands;
  const inChat = (...words: string[]) =>
    chat.inView((server) => server.request('onyx/command', { words }));

  /** The chat's own, unless another is given. */
  async function worktree(given?: Worktree): Promise<Worktree> {
    const found = given?.id ? given : (await projects.current.ready()).worktree;
    if (!found) throw new Error('This chat is not in a worktree.');
    return found;
  }

  function manage(found: Worktree): Promise<void> {
    const choice = (label: string, name: string, detail: string) => {
      return { label, detail, act: () => commands.execute(name, found) };
    };
    return offer(found.branch, [
      choice('$(diff) Show the diff', 'showWorktree', 'All that the agent has done there'),
      choice('$(check) Apply', 'applyWorktree', 'Stage the work in your checkout'),
      choice('$(discard) Discard', 'discardWorktree', 'Delete the worktree and its work'),
    ]);
  }

  async function offerLeftovers(server: Server): Promise<void> {
    const all = await server.query<Worktree[]>(['worktree', 'list']);
    const left = all.filter(({ id, in_use }) => !in_use && id !== server.state?.worktree?.id);
    const text = `Onyx found ${counted(left.length, 'worktree')} from earlier runs.`;
    const chosen = left.length && (await notify('info', text, 'Review', 'Keep', 'Discard All'));
    if (chosen === 'Discard All' && (await confirm('Discard them all?', 'Discard', ALL_IS_LOST))) {
      for (const { id } of left) {
        await commands.guarded(() => server.run(['worktree', 'discard', id]));
      }
    }
    if (chosen !== 'Review') return;
    projects.select(server);
    await offer(
      'Which worktree?',
      left.map((found) => ({ label: plain(found.branch), act: () => manage(found) })),
    );
  }

  commands.keep(
    projects.onDidChange(() => setContext('inWorktree', Boolean(projects.current.state?.worktree))),
    projects.onDidStart((server) => {
      // It fails if the folder is no repository.
      if (server.plugins.includes('onyx-agent')) offerLeftovers(server).catch(() => undefined);
    }),
  );

  commands.add({
    async runInWorktree() {
      await commands.needing('onyx-agent');
      await inChat('auto', '--worktree');
      await commands.execute('openChat');
    },
    manageWorktree: async () => manage(await worktree()),
    async showWorktree(given?: Worktree) {
      const { id } = await worktree(given);
      await commands.tell(projects.current, `Worktree ${id}`, ['worktree', 'diff', id]);
    },
    applyWorktree: async (given?: Worktree) =>
      inChat('worktree', 'apply', (await worktree(given)).id),
    async discardWorktree(given?: Worktree) {
      const { id, branch } = await worktree(given);
      if (await confirm(`Discard ${branch}?`, 'Discard', ALL_IS_LOST))
        await inChat('worktree', 'discard', id);
    },

    async draftCommitMessage(repository?: { rootUri?: vscode.Uri }) {
      const root = repository?.rootUri;
      const server = await commands.needing(
        'onyx-chat',
        (root && projects.of(root)) ?? projects.current,
      );
      const message = await draft(server, 'Drafting a commit message', 'commit-message');
      const git = await vscode.extensions.getExtension<GitExtension>('vscode.git')?.activate();
      const box = git?.getAPI(1).getRepository(server.uri)?.inputBox;
      const detail = 'The commit box already holds text.';
      if (
        !box ||
        (box.value.trim() && !(await confirm('Replace the message?', 'Replace', detail)))
      ) {
        await vscode.env.clipboard.writeText(message);
        return void notify('info', 'The commit message is on the clipboard.');
      }
      box.value = message;
      await vscode.commands.executeCommand('workbench.view.scm');
    },
    async draftPullRequest() {
      const server = await commands.needing('onyx-chat');
      const text = await draft(server, 'Drafting a description', 'pr-description');
      await commands.report('Pull request', { text, syntax: 'markdown' });
      await vscode.env.clipboard.writeText(text);
      void notify('info', 'The description is on the clipboard.');
    },
  });

  async function draft(server: Server, title: string, command: string): Promise<string> {
    const { outputs, notices } = await commands.run(server, title, [command]);
    if (notices.length) void notify('info', notices.join(' '));
    return outputs.at(-1)?.text.trim() ?? '';
  }
}
