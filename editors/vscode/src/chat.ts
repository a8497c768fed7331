// The extension's side of the chat panel. It forwards, in both directions.

import * as vscode from 'vscode';
import { Attachments, EDITOR_MENTIONS, fileEditor, pathIn } from './attachments';
import { type Commands, isCancellation, setContext } from './commands';
import { askForText, askNatively, askWhereToSave, confirm, offer } from './dialogs';
import { Draft } from './draft';
import type { FromChat, Message, ToChat } from './messages';
import { type Handlers, Page } from './page';
import type { Projects } from './projects';
import type { Approval, ChatEvent, Question } from './protocol';
import { type Answer, type Server, Unavailable } from './server';
import { describe, isInside, linesOf, mentionOf, plain } from './text';

const MILLISECONDS_IN_A_BATCH = 16;

interface Waiting {
  server: Server;
  question: Question | Approval;
  answer: (value: Answer) => void;
}

export class Chat {
  private readonly page: Page<ToChat, FromChat>;
  private readonly projects: Projects;
  private readonly attachments: Attachments;
  private readonly questions = new Map<number, Waiting>();
  private lastQuestion = 0;
  private batch: ChatEvent[] = [];
  private turnsEnded = 0;
  /** Whose transcript the panel has, or is about to get. */
  private shown: { server?: Server; revision?: string } = {};
  private latestMenu = 0;
  private loading: Promise<void> = Promise.resolve();

  constructor(private readonly commands: Commands) {
    const projects = (this.projects = commands.projects);
    this.attachments = new Attachments(commands);
    this.page = new Page('chat', commands, this.handlers());
    projects.ask = (server, question, token) => this.ask(server, question, token);
    projects.unsent = (text) => this.post({ type: 'unsent', text });
    commands.keep(
      projects.onDidChange((server) => this.update(server)),
      projects.onEvent(([server, event]) => server === projects.current && this.draw(event)),
      vscode.window.onDidChangeActiveTextEditor(() => this.postChip()),
      vscode.window.onDidChangeTextEditorSelection(() => this.postChip()),
    );
    commands.add({
      openChat: () => this.focus(),
      closeChat: () => vscode.commands.executeCommand('workbench.action.toggleAuxiliaryBar'),
      newChat: () => Promise.all([this.focus(), this.command(['new'])]),
      showHistory: () => this.showHistory(),
      exportChat: () => this.export(),
      stop: () => projects.current.notify('onyx/stop', undefined),
      addToChat: (uri?: vscode.Uri) => this.mention(uri),
      endBypass: () => this.command(['bypass', 'off']),
      pickMode: () => this.pickMode(),
      pickFolder: () => this.pickFolder(),
      compare: () => this.compare(),
      review: () => this.inView((server) => server.request('onyx/command', { words: ['review'] })),
    });
  }

  /** Does something whose events the user should see. */
  async inView(work: (server: Server) => Promise<unknown>, server = this.projects.current) {
    this.projects.select(await this.commands.needing('onyx-chat', server));
    if (isEnabled()) await this.page.show({ preserveFocus: true });
    await this.attempt(work);
  }

  command(words: string[]): Promise<void> {
    return this.attempt((server) => server.request('onyx/command', { words }));
  }

  private handlers(): Handlers<FromChat> {
    const { commands } = this;
    const draft = new Draft(commands);
    return {
      save: (saved) => draft.save(saved),
      ready: () => {
        this.post({ ...draft.read(), type: 'restore' });
        this.shown = {};
        this.update(this.projects.current);
        return this.loading;
      },
      send: ({ text, withEditor }) => this.send(text, withEditor),
      typing: ({ text, withEditor }) => {
        const server = this.projects.current;
        server.notify('onyx/didType', {
          text,
          attachments: this.attachments.of(server, '', withEditor),
        });
      },
      stop: () => commands.execute('stop'),
      answer: ({ id, value }) => this.questions.get(id)?.answer(value),
      menu: ({ id, text }) => this.menu(id, text),
      retry: () => this.command(['retry']),
      continue: () => this.command(['continue']),
      amend: ({ turnsBack, text }) =>
        this.attempt((server) => server.request('onyx/amend', { turnsBack, text })),
      rewind: ({ turnsBack }) => this.command(['rewind', String(turnsBack)]),
      newSession: () => this.command(['new']),
      listSessions: () => this.postSessions(),
      resume: ({ id }) => this.command(['resume', id]),
      deleteSession: ({ id }) => this.deleteSession(id),
      export: () => this.export(),
      setMode: ({ mode }) => this.setMode(mode),
      pickModel: () => commands.execute('pickModel'),
      pickFolder: () => this.pickFolder(),
      worktree: ({ action }) => commands.execute(WORKTREE_COMMANDS[action]),
      copy: ({ text }) => vscode.env.clipboard.writeText(text),
      insert: ({ text }) => insert(text),
      apply: ({ code, info }) => {
        const uri = fileEditor()?.document.uri.toString();
        return this.attempt((server) => server.request('onyx/applyBlock', { code, info, uri }));
      },
      openFile: ({ path, lines }) => this.openFile(path, lines),
      openLink: ({ url }) =>
        /^https?:\/\//i.test(url) && vscode.env.openExternal(vscode.Uri.parse(url)),
      change: ({ action, path }) =>
        commands.execute(CHANGE_COMMANDS[action], { server: this.projects.current, path }),
      fix: ({ fix }) => commands.fix(fix),
      focused: ({ isFocused }) => setContext('chatFocused', isFocused),
    };
  }

  /** A failure is drawn in the transcript, where the user is looking. */
  private async attempt(work: (server: Server) => Promise<unknown>): Promise<void> {
    const server = this.projects.current;
    try {
      await work(server);
    } catch (error) {
      const isInView = server === this.projects.current && this.page.view?.visible;
      if (!isInView || error instanceof Unavailable || isCancellation(error)) throw error;
      await this.loading;
      this.post({ type: 'error', text: describe(error) });
    }
  }

  private send(text: string, withEditor: boolean): Promise<void> {
    return this.attempt(async (server) => {
      const isCommand = /^[/!]/.test(text);
      if (server.turn.length && !isCommand) return server.notify('onyx/steer', { text });
      let attachments;
      try {
        await this.commands.needing('onyx-chat', server);
        attachments = this.attachments.of(server, text, withEditor);
      } catch (error) {
        this.post({ type: 'unsent', text }); // From here on, the server gives it back.
        throw error;
      }
      if (isCommand) this.post({ type: 'echo', text });
      await server.request('onyx/chat', { text, attachments });
    });
  }

  private post(message: Message<ToChat>): void {
    this.flush();
    this.page.post(message);
  }

  private draw(event: ChatEvent): void {
    if (event.type === 'turn_ended') this.turnsEnded++;
    if (this.batch.push(event) === 1) setTimeout(() => this.flush(), MILLISECONDS_IN_A_BATCH);
  }

  private flush(): void {
    if (this.batch.length) this.page.post({ type: 'events', events: this.batch.splice(0) });
  }

  private update(server: Server): void {
    if (!server.isReady) {
      for (const waiting of this.questions.values()) {
        if (waiting.server === server) waiting.answer(null);
      }
    }
    if (server !== this.projects.current || !this.page.isReady) return;
    const { health, state, folder } = server;
    const folders = vscode.workspace.workspaceFolders?.map(({ name }) => name) ?? [];
    const revision = state && `${state.session} ${state.revision}`;
    const before = this.shown;
    this.shown = { server, revision };
    this.post({ type: 'health', health });
    this.post({ type: 'folders', folders, current: folder?.name ?? '' });
    if (state) this.post({ type: 'state', state });
    if (state && (server !== before.server || revision !== before.revision)) {
      this.loading = this.commands.guarded(() => this.load(server));
    }
    if (server !== before.server) this.postChip();
  }

  private async load(server: Server): Promise<void> {
    const { turnsEnded, shown } = this;
    const { session, events } = await server.request('onyx/transcript', undefined);
    if (shown.server !== this.shown.server || shown.revision !== this.shown.revision) return;
    if (turnsEnded !== this.turnsEnded) return this.load(server); // It may lack that turn.
    this.batch = [];
    this.post({ type: 'transcript', session, events: [...events, ...server.turn] });
    for (const [id, waiting] of this.questions) {
      const { question } = waiting;
      this.post(
        waiting.server === server ? { type: 'ask', id, question } : { type: 'withdraw', id },
      );
    }
  }

  private postChip(): void {
    this.page.post({ type: 'editor', chip: this.attachments.chip(this.projects.current) });
  }

  private ask(server: Server, question: Question | Approval, token: vscode.CancellationToken) {
    if (!isEnabled()) return askNatively(question, token);
    const id = ++this.lastQuestion;
    return new Promise<Answer>((resolve) => {
      const answer = (value: Answer) => {
        if (this.questions.delete(id)) this.post({ type: 'withdraw', id });
        resolve(value);
      };
      this.projects.select(server);
      this.questions.set(id, { server, question, answer });
      token.onCancellationRequested(() => answer(null));
      this.post({ type: 'ask', id, question });
      void this.page.show({ preserveFocus: true });
    });
  }

  private async menu(id: number, text: string): Promise<void> {
    const own = EDITOR_MENTIONS.filter(({ insert }) => insert.startsWith(text));
    this.latestMenu = id;
    const found = await this.projects.current.request('onyx/menu', { text }).catch(() => []);
    // The server skips a word that has been typed past. That must not close the open menu.
    if (id !== this.latestMenu && !found.length) return;
    this.post({ type: 'menu', id, items: [...own, ...found] });
  }

  private async focus(text?: string): Promise<void> {
    if (!isEnabled()) throw new Error('Chat is off. Turn on the setting onyxcode.chat.enabled.');
    await this.page.show();
    this.post({ type: 'focus', text });
  }

  private async mention(uri = fileEditor()?.document.uri): Promise<void> {
    const server = uri && this.projects.of(uri);
    if (!server) throw new Error('Onyx reads only the files of an open folder.');
    const editor = vscode.window.activeTextEditor;
    const lines = editor?.document.uri.path === uri.path ? linesOf(editor.selection) : null;
    const isFolder = (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory;
    this.projects.select(server);
    await this.focus(mentionOf(pathIn(server, uri) + (isFolder ? '/' : ''), lines));
  }

  private async showHistory(): Promise<void> {
    await this.focus();
    this.post({ type: 'showHistory' });
    await this.postSessions();
  }

  private async postSessions(): Promise<void> {
    const sessions = await this.projects.current.request('onyx/sessions', undefined);
    this.post({ type: 'sessions', sessions });
  }

  private async deleteSession(id: string): Promise<void> {
    const server = this.projects.current;
    if (!(await confirm('Delete this chat?', 'Delete', 'This cannot be undone.'))) return;
    if (id === server.state?.session) await this.command(['new']);
    await server.run(['sessions', 'delete', id]);
    await this.postSessions();
  }

  private async export(): Promise<void> {
    const server = await this.commands.needing('onyx-chat');
    const file = await askWhereToSave(server.uri, 'chat.md', { Markdown: ['md'], JSON: ['json'] });
    if (file) await this.commands.tell(server, 'Exporting', ['export', '--force', file.fsPath]);
  }

  private async pickMode(): Promise<void> {
    const { modes, mode } = await (await this.commands.needing('onyx-agent')).ready();
    const choices = modes.map(({ name, description }) => ({
      label: name.charAt(0).toUpperCase() + name.slice(1),
      description: name === mode ? 'current' : undefined,
      detail: description,
      act: () => this.setMode(name),
    }));
    await offer('How much may the agent do without asking?', choices);
  }

  /** Auto mode exists only in a worktree. */
  private setMode(mode: string): Promise<void> {
    const needsOne = mode === 'auto' && !this.projects.current.state?.worktree;
    return needsOne ? this.commands.execute('runInWorktree') : this.command([mode]);
  }

  private async pickFolder(): Promise<void> {
    const choices = (vscode.workspace.workspaceFolders ?? []).map(({ name, uri }) => ({
      label: plain(name),
      description: plain(uri.fsPath),
      act: () => this.projects.select(this.projects.of(uri) ?? this.projects.current),
    }));
    await offer('Each folder has its own chats, changes and rules', choices);
  }

  private async compare(): Promise<void> {
    await this.commands.needing('onyx-models');
    const question = await askForText('What should the models be asked?');
    if (question) await this.inView(() => this.send(`/compare ${question}`, true));
  }

  private async openFile(path: string, lines: [number, number] | null): Promise<void> {
    const { root, changes } = await this.projects.current.ready();
    const uri = vscode.Uri.joinPath(vscode.Uri.parse(root), path);
    if (!isInside(uri.fsPath, vscode.Uri.parse(root).fsPath)) return;
    if (changes.some((change) => change.path === path && change.status === 'added')) {
      return this.commands.execute('reviewChanges', { server: this.projects.current, path });
    }
    const { type } = await Promise.resolve(vscode.workspace.fs.stat(uri)).catch(() => {
      throw new Error(`The project has no file ${path}.`);
    });
    if (type & vscode.FileType.Directory) {
      return vscode.commands.executeCommand('revealInExplorer', uri);
    }
    const selection = lines ? new vscode.Range(lines[0] - 1, 0, lines[1], 0) : undefined;
    await vscode.commands.executeCommand('vscode.open', uri, { selection });
  }
}

const CHANGE_COMMANDS = { open: 'reviewChanges', keep: 'keepFile', discard: 'discardFile' };
const WORKTREE_COMMANDS = {
  start: 'runInWorktree',
  diff: 'showWorktree',
  apply: 'applyWorktree',
  discard: 'discardWorktree',
};

function isEnabled(): boolean {
  return vscode.workspace.getConfiguration().get('onyxcode.chat.enabled', true);
}

async function insert(text: string): Promise<void> {
  const editor = vscode.window.activeTextEditor ?? fileEditor();
  if (!editor || editor.document.uri.scheme.startsWith('onyx-')) {
    throw new Error('Open a file, and put the cursor where the code should go.');
  }
  const { selection } = editor;
  const hasLineEnd = !selection.isEmpty && selection.end.character === 0;
  await editor.edit((edit) => edit.replace(selection, hasLineEnd ? `${text}\n` : text));
  await vscode.window.showTextDocument(editor.document, editor.viewColumn);
}
