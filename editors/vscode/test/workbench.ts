// The packaged extension in a real VS Code: code-server on loopback, drawn by Chromium.
// `onyx` must be on PATH. Nothing here reads or writes the user's own home.

import assert from 'node:assert/strict';
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { Driver, type Remote } from './driver';
import { ScriptedModel } from './model';

/** Every wait is for a condition, so only a failure takes this long. */
export const PATIENCE = Number(process.env.PATIENCE_SECONDS ?? 90) * 1000;
export const THEMES = {
  dark: ['Dark Modern', 'vs-dark'],
  light: ['Light Modern', 'vs'],
  contrast: ['Default High Contrast', 'hc-black'],
} as const;

const CODE_SERVER = resolve('../../.tools/code-server');
const BROWSER_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];
const SETTINGS = {
  'chat.disableAIFeatures': true,
  'editor.cursorBlinking': 'solid',
  'editor.minimap.enabled': false,
  'editor.quickSuggestions': { other: 'off' },
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'files.autoSave': 'off',
  'git.openRepositoryInParentFolders': 'never',
  'json.schemaDownload.enable': false,
  'remote.autoForwardPorts': false,
  'telemetry.telemetryLevel': 'off',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.colorTheme': THEMES.dark[0],
  'workbench.reduceMotion': 'on',
  'workbench.startupEditor': 'none',
};

/** Waits until `check` neither throws nor gives `false`, and returns what it gives. */
export async function until<Found>(check: () => Found | false | Promise<Found | false>) {
  const deadline = Date.now() + PATIENCE;
  for (;;) {
    try {
      const found = await check();
      if (found !== false) return found;
      throw new Error(`It never happened: ${String(check)}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(40);
  }
}

export interface Options {
  /** The project's first commit. */
  files?: Record<string, string>;
  /** VS Code's user settings. */
  settings?: object;
}

export class Workbench {
  readonly scratch = mkdtempSync(join(tmpdir(), 'onyx-'));
  readonly root = join(this.scratch, 'shop');
  readonly model = new ScriptedModel(join(this.scratch, 'script'));
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    SHELL: '/bin/bash',
    LANG: 'C.UTF-8',
    VSCODE_CLI: '1', // Or a login shell replaces PATH.
    HOME: this.scratch,
    ONYX_HOME: join(this.scratch, 'home'),
    EXTENSIONS_GALLERY: '{}',
    DRIVER_SOCKET: join(this.scratch, 'driver.sock'),
    ...this.model.env,
  };
  /** The addresses that the page has asked for, other than code-server's. */
  readonly requests: string[] = [];
  /** The settings that `set` has given a value. */
  readonly changed = new Set<string>();
  page!: Page;
  private readonly driver = new Driver(this.env.DRIVER_SOCKET!, PATIENCE);
  /** Stands in for the model hub, and has no models. */
  private readonly hub = createServer((_, response) => response.writeHead(404).end());
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;
  private address = '';

  static async start(options: Options = {}): Promise<Workbench> {
    const bench = new Workbench();
    try {
      await bench.prepare(options);
      await bench.launch();
      await bench.page.goto(`${bench.address}?folder=${bench.root}`);
      await bench.trust();
      await bench.walkthrough.waitFor(); // Or it would later take the place of a file.
      return bench;
    } catch (error) {
      await bench.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    this.driver.close();
    this.hub.close();
    this.sweep();
  }

  /** Opens `folder=PATH` or `workspace=FILE` in the window. */
  async load(query: string): Promise<void> {
    const { connections } = this.driver;
    await this.page.goto(`${this.address}?${query}`);
    await until(() => this.driver.connections > connections);
  }

  reload(): Promise<void> {
    return this.load(new URL(this.page.url()).search.slice(1));
  }

  async addFolder(path: string): Promise<void> {
    const { connections } = this.driver;
    const folders = [{ path: this.root }, { path }];
    this.write({ 'both.code-workspace': JSON.stringify({ folders }) }, this.scratch);
    // Now and then, the workbench opens a workspace without its folders.
    await until(async () => {
      await this.page.goto(`${this.address}?workspace=${this.scratch}/both.code-workspace`);
      const row = this.page.locator('.explorer-item', { hasText: basename(path) });
      await row.waitFor({ timeout: PATIENCE / 3 });
    });
    await this.trust();
    await until(() => this.driver.connections > connections);
  }

  async trust(): Promise<void> {
    await this.page.getByRole('button', { name: 'Yes, I trust' }).click();
    await this.pill('AI: on').waitFor();
    await until(() => this.driver.connections > 0);
  }

  // The project.

  write(files: Record<string, string>, root = this.root): void {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
  }

  read(name: string): string {
    return readFileSync(join(this.root, name), 'utf8');
  }

  /** Runs a program in the project, and returns what it prints. */
  async exec(program: string, ...words: string[]): Promise<string> {
    const running = promisify(execFile)(program, words, { cwd: this.root, env: this.env });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  // VS Code's API, to set a scene or to read a result.

  api<Result, Argument = undefined>(work: Remote<Argument, Result>, argument?: Argument) {
    return this.driver.call(work, argument as Argument);
  }

  async execute(command: string, ...parameters: unknown[]): Promise<void> {
    const words: [string, ...unknown[]] = [command, ...parameters];
    await this.api(
      async ({ commands }, all) => void (await commands.executeCommand(...all)),
      words,
    );
  }

  /** `undefined` removes the user's value. */
  async set(key: string, value: unknown): Promise<void> {
    this.changed[value === undefined ? 'delete' : 'add'](key);
    await this.api(
      ({ workspace }, given) => workspace.getConfiguration().update(given.key, given.value, true),
      { key, value },
    );
  }

  async theme(name: keyof typeof THEMES): Promise<void> {
    await this.set('workbench.colorTheme', THEMES[name][0]);
    this.changed.delete('workbench.colorTheme'); // Without it, the theme is the browser's.
    await this.page.locator(`.monaco-workbench.${THEMES[name][1]}`).waitFor();
  }

  /** `place` is a cursor or a selection: lines and characters, from 0. */
  async open(name: string, ...place: number[]): Promise<void> {
    await this.api(
      async ({ window, Range, Uri }, { path, place: [a = 0, b = 0, c = a, d = b] }) => {
        const selection = new Range(a, b, c, d);
        await window.showTextDocument(Uri.file(path), { selection, preview: false });
      },
      { path: resolve(this.root, name), place },
    );
    await this.page
      .locator(`.monaco-editor.focused[data-uri$="${resolve(this.root, name)}"]`)
      .waitFor();
  }

  /** As `open`, for typing. A new editor sets up its ghost text only when idle, or when asked. */
  async edit(name: string, ...place: number[]): Promise<void> {
    await this.open(name, ...place);
    await this.execute('editor.action.inlineSuggest.trigger');
    await this.execute('editor.action.inlineSuggest.hide');
  }

  /** The active editor's text, saved or not. */
  text(): Promise<string | undefined> {
    return this.api(({ window }) => window.activeTextEditor?.document.getText());
  }

  // What a user sees and does.

  /** Runs a command from the palette. */
  async run(title: string): Promise<void> {
    await this.execute('workbench.action.quickOpen', `>${title}`);
    await this.choose(title);
  }

  /** Clicks a row of the quick pick. */
  async choose(text: string | RegExp): Promise<void> {
    const rows = this.page.locator('.quick-input-widget .monaco-list-row');
    await rows.filter({ hasText: text }).first().click();
  }

  /** Types into the input box that says `prompt`. */
  async answer(prompt: string, text: string): Promise<void> {
    const box = this.page.locator('.quick-input-widget', { hasText: prompt });
    await box.locator('.quick-input-box input').fill(text);
    await this.page.keyboard.press('Enter');
  }

  /** Gives a path to the dialog that opens or saves a file, once that has listed its folder. */
  async chooseFile(path: string): Promise<void> {
    const box = this.page.locator('.quick-input-widget');
    await box.locator('.monaco-list-row', { hasText: '..' }).first().waitFor();
    await box.locator('.quick-input-box input').fill(path);
    await until(async () => {
      if (await box.isVisible()) await this.page.keyboard.press('Enter');
      return box.isHidden();
    });
  }

  /** Takes an item of the context menu, which ignores a click that comes too soon. */
  async menu(name: string): Promise<void> {
    await this.page.getByRole('menuitem', { name }).hover();
    await this.page.keyboard.press('Enter');
  }

  /** Clicks a button of the modal dialog. */
  async confirm(button: string): Promise<void> {
    const dialog = this.page.locator('.monaco-dialog-box');
    await dialog.getByRole('button', { name: button, exact: true }).click();
  }

  /** With SCREENSHOTS set to a folder, saves the window there in the dark and light themes. */
  async look(name: string): Promise<void> {
    if (!process.env.SCREENSHOTS) return;
    for (const theme of ['light', 'dark'] as const) {
      await this.theme(theme);
      await sleep(500); // For the eye only: nothing is asserted about these.
      await this.page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${theme}.png`) });
    }
  }

  /** VS Code focuses a webview again from a timer of 50 ms. That loses keys, and closes menus. */
  async focusHasSettled(): Promise<void> {
    await this.execute('noop');
    await this.page.evaluate('new Promise((resolve) => setTimeout(resolve, 100))');
  }

  /** Waits until the active editor holds this text. */
  async holds(text: string): Promise<void> {
    await until(async () => assert.equal(await this.text(), text));
  }

  get walkthrough(): Locator {
    return this.page.getByRole('heading', { name: 'Get started with Onyx', level: 2 });
  }

  pill(text: string | RegExp): Locator {
    return this.page.locator('.statusbar-item[id^="onyx.onyx"]', { hasText: text });
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator('.notification-list-item', { hasText: text });
  }

  /** The page of one of Onyx's two webviews, once it has been shown. */
  async webview(name: 'chat' | 'models') {
    return until(async () => {
      for (const frame of this.page.frames()) {
        if (await frame.locator(`script[src$="/dist/${name}.js"]`).count()) return frame;
      }
      return false;
    });
  }

  /** It also runs if the tests crash or are interrupted. */
  private sweep(): void {
    const group = this.server?.exitCode === null && this.server.pid;
    this.server = undefined;
    if (group) process.kill(-group, 'SIGKILL');
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 10 });
  }

  private async prepare({ files = {}, settings = {} }: Options): Promise<void> {
    await once(this.hub.listen(0, '127.0.0.1'), 'listening');
    this.env.HF_ENDPOINT = `http://127.0.0.1:${(this.hub.address() as AddressInfo).port}`;
    const own = {
      'user/User/settings.json': JSON.stringify({ ...SETTINGS, ...settings }),
      '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n',
    };
    this.write(own, this.scratch);
    this.write({ 'README.md': '# Shop\n', ...files });
    await this.exec('sh', '-c', 'git init -q && git add . && git commit -qm Begin');
    cpSync('test/driver', join(this.scratch, 'extensions', 'tests.driver-1.0.0'), {
      recursive: true,
    });
    await this.exec(...this.codeServer('--install-extension', resolve('onyx.vsix')));
  }

  /** Not by its wrapper, which takes whichever Node is on PATH. */
  private codeServer(...words: string[]): [string, ...string[]] {
    return [
      join(CODE_SERVER, 'bin/node'),
      join(CODE_SERVER, 'share/code-server/out/node/entry.js'),
      `--user-data-dir=${join(this.scratch, 'user')}`,
      `--extensions-dir=${join(this.scratch, 'extensions')}`,
      ...words,
    ];
  }

  private async launch(): Promise<void> {
    const quiet = ['--disable-telemetry', '--disable-update-check', '--disable-proxy'];
    const [node, ...words] = this.codeServer('--bind-addr=127.0.0.1:0', '--auth=none', ...quiet);
    const server = spawn(node, words, {
      env: this.env,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    this.server = server;
    process.once('exit', () => this.sweep());
    createInterface(server.stdout).on('line', (line) => {
      this.address ||= /listening on (http:\S+)/.exec(line)?.[1] ?? '';
    });
    const executablePath = (await this.exec('sh', '-c', 'command -v chromium')).trim();
    this.browser = await chromium.launch({ executablePath, args: BROWSER_FLAGS });
    const context = await this.browser.newContext({
      viewport: { width: 1400, height: 860 },
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    context.setDefaultTimeout(PATIENCE);
    context.on('request', (request) => {
      if (!request.url().includes(new URL(this.address).host)) this.requests.push(request.url());
    });
    this.page = await context.newPage();
    await until(() => this.address !== '');
  }
}
