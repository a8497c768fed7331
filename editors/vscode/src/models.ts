// The extension's side of the Models view, and the model picker.

import * as vscode from 'vscode';
import { type Commands, isCancellation } from './commands';
import { askForText, confirm, notify, offer } from './dialogs';
import type { FromModels, Job, Library, ModelsTab, Role, SearchOrder, ToModels } from './messages';
import { amount, cardOf, type Row, withRoles } from './modelCards';
import { Page } from './page';
import type { Server } from './server';
import { describe, plain } from './text';

const MILLISECONDS_BETWEEN_REPORTS = 200;
const MILLISECONDS_IN_THE_STATUS_BAR = 8000;
const SERVERS = { Ollama: 'http://localhost:11434', 'LM Studio': 'http://localhost:1234' };

export class Models {
  private readonly page: Page<ToModels, FromModels>;
  private readonly jobs = new Map<string, Job & { source: vscode.CancellationTokenSource }>();
  private readonly fetched = new Set<string>();
  private searching: vscode.CancellationTokenSource | undefined;
  /** What the library depended on when it was last read. */
  private seen = '';

  constructor(private readonly commands: Commands) {
    this.page = new Page<ToModels, FromModels>('models', commands, {
      ready: () => {
        this.postJobs();
        return this.refresh();
      },
      search: ({ query, order }) => this.search(query, order),
      download: ({ name }) =>
        this.job(name, ['models', 'pull', '--', name], () => this.fetched.add(name)),
      cancel: ({ name }) => this.jobs.get(name)?.source.cancel(),
      use: ({ name, role }) => this.use(name, role),
      remove: ({ name }) => this.remove(name),
      addFile: () => this.addFile(),
      connect: () => this.connect(),
      disconnect: () => this.job('server', ['config', 'set', 'onyxcode.ai.external.url', '""']),
      installPlugin: ({ plugin }) => commands.installPlugin(plugin),
      fix: ({ fix }) => commands.fix(fix),
    });
    commands.keep(
      commands.projects.onDidChange(() => {
        if (this.seen !== this.signature()) void commands.guarded(() => this.refresh());
      }),
    );
    commands.add({
      browseModels: () => this.show('browse'),
      openEmbeddings: () => this.show('embeddings'),
      connectServer: () => this.connect(),
      setServerKey: () => this.setKey(),
      pickModel: () => this.pick(),
    });
  }

  async refresh(): Promise<void> {
    const server = this.commands.projects.current;
    this.seen = this.signature();
    if (!this.page.isReady) return;
    this.page.post({ type: 'health', health: server.health });
    if (!server.isReady) return;
    try {
      const library = { ...(await libraryOf(server)), fetched: [...this.fetched] };
      this.page.post({ type: 'library', library });
    } catch (error) {
      this.page.post({ type: 'error', text: describe(error) });
    }
  }

  private signature(): string {
    const { health, state } = this.commands.projects.current;
    const names = ['local-model', 'external', 'completion', 'next-edit'];
    const pills = state?.pills.filter(({ name }) => names.includes(name));
    return JSON.stringify([health, pills, state?.pills.some(({ name }) => name === 'download')]);
  }

  private async show(tab: ModelsTab): Promise<void> {
    await this.page.show();
    this.page.post({ type: 'showTab', tab });
  }

  private postJobs(): void {
    const jobs = [...this.jobs.values()].map(({ name, label, done, total }) => {
      return { name, label, done, total };
    });
    this.page.post({ type: 'jobs', jobs });
  }

  private use(name: string, role: Role): Promise<void> {
    const words = role === 'embeddings' ? ['embeddings', 'use'] : ['models', 'use', '--role', role];
    // Not a notification, which would cover the chat's input.
    return this.job(name, [...words, '--', name], (notices) =>
      vscode.window.setStatusBarMessage(plain(notices.join(' ')), MILLISECONDS_IN_THE_STATUS_BAR),
    );
  }

  private async remove(name: string): Promise<void> {
    const detail = 'A file that Onyx downloaded is deleted. One that you added stays where it is.';
    if (!(await confirm(`Remove ${name}?`, 'Remove', detail))) return;
    await this.job(name, ['models', 'remove', '--', name], () => this.fetched.clear());
  }

  private async job(name: string, words: string[], then?: (notices: string[]) => unknown) {
    if (this.jobs.has(name)) return;
    const job = {
      name,
      label: '',
      done: 0,
      total: 0,
      source: new vscode.CancellationTokenSource(),
    };
    this.jobs.set(name, job);
    this.postJobs();
    const timer = setInterval(() => this.postJobs(), MILLISECONDS_BETWEEN_REPORTS);
    try {
      const location = vscode.ProgressLocation.Window;
      const { notices } = await vscode.window.withProgress({ location }, (bar) =>
        this.commands.projects.current.run(words, {
          token: job.source.token,
          onProgress({ label, done, total }) {
            Object.assign(job, { label, done, total });
            const percent = total ? ` ${Math.floor((100 * done) / total)}%` : '';
            bar.report({ message: plain(label) + percent });
          },
        }),
      );
      then?.(notices);
    } catch (error) {
      if (!this.page.view?.visible || isCancellation(error)) throw error;
      this.page.post({ type: 'error', text: describe(error) });
    } finally {
      clearInterval(timer);
      this.jobs.delete(name);
      await this.refresh().finally(() => this.postJobs());
    }
  }

  private async search(query: string, order: SearchOrder): Promise<void> {
    this.searching?.cancel();
    const { token } = (this.searching = new vscode.CancellationTokenSource());
    const words = ['models', 'search', '--sort', order, '--', query];
    const found = await this.commands.projects.current.query<Row[]>(words, { token }).then(
      (rows) => ({ models: rows.map((row) => cardOf(row)), error: null }),
      (error) => ({ models: [], error: describe(error) }),
    );
    if (!token.isCancellationRequested) this.page.post({ type: 'found', query, ...found });
  }

  private async addFile(): Promise<void> {
    await this.commands.needing('onyx-models');
    const options = { title: 'Add a model', filters: { 'GGUF models': ['gguf'] } };
    const [file] = (await vscode.window.showOpenDialog(options)) ?? [];
    if (file) await this.job(file.fsPath, ['models', 'add', file.fsPath]);
  }

  private async connect(): Promise<void> {
    await this.commands.needing('onyx-external');
    const another = async () => {
      const placeHolder = 'http://localhost:8080';
      const url = await askForText('The address of an OpenAI-compatible server', { placeHolder });
      if (url) await this.connectTo(url);
    };
    await offer('Which server? Nothing is contacted until you choose.', [
      ...Object.entries(SERVERS).map(([label, url]) => {
        return { label, description: url, act: () => this.connectTo(url) };
      }),
      { label: 'Another address…', act: another },
    ]);
  }

  /** Without `url`, it chooses another model of the server in use. */
  private async connectTo(url?: string): Promise<void> {
    const server = this.commands.projects.current;
    // Without onyx-models there is no `models connect`, and the address is a plain setting.
    if (!server.plugins.includes('onyx-models')) {
      if (url) await server.run(['config', 'set', 'onyxcode.ai.external.url', url]);
      return this.commands.tell(server, 'Model server', ['external', 'check']);
    }
    const words = ['models', 'connect', ...(url ? ['--', url] : [])];
    const { notices } = await this.commands.run(server, 'Connecting', words);
    void notify('info', notices.join(' '));
  }

  /** Through a pipe, since the words of a command may be logged. */
  private async setKey(): Promise<void> {
    await this.commands.needing('onyx-external');
    const key = await askForText("The model server's API key", { password: true });
    if (key) void notify('info', await this.commands.spawn(['external', 'key'], key));
  }

  private async pick(): Promise<void> {
    const server = this.commands.projects.current;
    const { pills } = await server.ready();
    const external = pills.find(({ name }) => name === 'external');
    const rows = await rowsOf(server, 'onyx-models', ['models', 'list']);
    const local = rows.map((row) => cardOf(row)).filter(({ role }) => role === 'chat');
    await offer('Which model should answer?', [
      ...local.map(({ name, active, size, light }) => ({
        label: `$(${active.includes('chat') && !external ? 'check' : 'blank'}) ${plain(name)}`,
        description: [amount(size ?? 0), ...(light ? ['light model'] : [])].join(' · '),
        act: () => this.use(name, 'chat'),
      })),
      ...(external
        ? [{ label: `$(check) ${plain(external.text)}`, act: () => this.connectTo() }]
        : []),
      { label: '', kind: vscode.QuickPickItemKind.Separator },
      { label: '$(cloud-download) Browse models…', act: () => this.show('browse') },
      { label: '$(file) Add from a file…', act: () => this.addFile() },
      { label: '$(server) Connect a server…', act: () => this.connect() },
    ]);
  }
}

async function rowsOf(server: Server, plugin: string, words: string[]): Promise<Row[]> {
  return server.plugins.includes(plugin) ? server.query<Row[]>(words) : [];
}

async function libraryOf(server: Server): Promise<Omit<Library, 'fetched'>> {
  const [owned, catalog, embeddings] = await Promise.all([
    rowsOf(server, 'onyx-models', ['models', 'list']),
    rowsOf(server, 'onyx-models', ['models', 'browse']),
    rowsOf(server, 'onyx-rag', ['embeddings', 'list']),
  ]);
  const lacks = (plugin: string) => (server.plugins.includes(plugin) ? undefined : plugin);
  const installed = owned.map((row) => cardOf(row, { installed: true }));
  return {
    installed,
    catalog: catalog.map((row) => withRoles(cardOf(row), installed)),
    embeddings: embeddings.map((row) => cardOf(row, { role: 'embeddings' })),
    server: server.state?.pills.find(({ name }) => name === 'external')?.text ?? null,
    missing: {
      models: lacks('onyx-models'),
      embeddings: lacks('onyx-rag'),
      server: lacks('onyx-external'),
    },
  };
}
