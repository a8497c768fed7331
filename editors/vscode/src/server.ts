// One `onyx lsp` process, which serves one workspace folder.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { CancellationToken } from 'vscode-languageclient/node';
import { Client } from './client';
import { askNatively } from './dialogs';
import type { Health } from './messages';
import { failed, findProgram, missing, tooNew, tooOld } from './program';
import * as protocol from './protocol';
import { describe } from './text';

declare const INSTALLED_FROM: string;
const STDERR_KEPT = 2000;
const MILLISECONDS_TO_EXIT = 2000;

type Requests = protocol.Requests & {
  'textDocument/inlineCompletion': [
    protocol.Place & { context: { triggerKind: number } },
    { items: Completion[] },
  ];
  'workspace/executeCommand': [{ command: string; arguments: unknown[] }, null];
};
type Notifications = protocol.Notifications & {
  'workspace/didChangeConfiguration': { settings: object };
};
type Asked = protocol.ServerRequests['onyx/ask'];
export type Answer = Asked[1];
export type Progress = Extract<protocol.ChatEvent, { type: 'progress' }>;

export interface Completion {
  insertText: string;
  range: protocol.Range;
}

/** What a server tells the rest of the extension. */
export interface Listener {
  changed(server: Server): void;
  started(server: Server): void;
  event(server: Server, event: protocol.ChatEvent): void;
  partial(completion: protocol.PartialCompletion): void;
  /** What the user typed has not reached the model. */
  unsent(text: string): void;
  ask(
    server: Server,
    question: Asked[0]['question'],
    token: vscode.CancellationToken,
  ): Promise<Answer>;
  settings(): object;
  output: vscode.LogOutputChannel;
}

export interface RunOptions {
  token?: vscode.CancellationToken;
  onProgress?: (progress: Progress) => void;
}

export function program(): string | undefined {
  return findProgram(programSetting(), INSTALLED_FROM, process.env.PATH ?? '');
}

function programSetting(): string {
  return vscode.workspace.getConfiguration().get('onyx.path', '');
}

export class Server {
  health: Health = { kind: 'starting' };
  state: protocol.State | undefined;
  plugins: string[] = [];
  /** The running turn so far, for a panel that opens in the middle of it. */
  turn: protocol.ChatEvent[] = [];
  private running: { client: Client; child: ChildProcess } | undefined;
  private started: Promise<void>;
  /** Counts the stops, so that a start which one has overtaken gives up. */
  private stops = 0;
  private readonly jobs = new Map<string, RunOptions['onProgress']>();
  private lastJob = 0;

  /** With no folder open, `uri` is an empty one, so that chat and the models still work. */
  constructor(
    readonly uri: vscode.Uri,
    readonly folder: vscode.WorkspaceFolder | undefined,
    private readonly listener: Listener,
  ) {
    this.started = Promise.resolve().then(() => this.start(0));
  }

  get isReady(): boolean {
    return this.health.kind === 'ready';
  }

  /** Throws what is wrong, if it could not start. */
  async ready(): Promise<protocol.State> {
    const { started } = this;
    await started;
    if (started !== this.started) return this.ready();
    if (!this.state) throw new Unavailable(this);
    return this.state;
  }

  async request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method][0],
    token?: vscode.CancellationToken,
  ): Promise<Requests[Method][1]> {
    if (!this.isReady) await this.ready();
    // An undefined token would be sent as a second parameter.
    return this.running!.client.sendRequest(method, params ?? {}, token ?? CancellationToken.None);
  }

  notify<Method extends keyof Notifications>(method: Method, params: Notifications[Method]): void {
    if (!this.isReady) return;
    this.running?.client.sendNotification(method, params ?? {}).catch(() => {
      // The process has gone, which `start` reports.
    });
  }

  /** Runs a command outside the chat. */
  async run(words: string[], { token, onProgress }: RunOptions = {}) {
    const job = String(++this.lastJob);
    this.jobs.set(job, onProgress);
    try {
      return await this.request('onyx/run', { words, job }, token);
    } finally {
      this.jobs.delete(job);
    }
  }

  /** What a command prints with `--json`. */
  async query<Result>(words: string[], options?: RunOptions): Promise<Result> {
    const end = words.includes('--') ? words.indexOf('--') : words.length;
    const { outputs } = await this.run(words.toSpliced(end, 0, '--json'), options);
    return JSON.parse(outputs.at(-1)?.text ?? 'null') as Result;
  }

  /** For one who cannot wait for the state to be pushed. */
  async refresh(): Promise<void> {
    const state = await this.request('onyx/state', undefined);
    if (this.isReady) this.become(this.health, state);
  }

  restart(): Promise<void> {
    const stopped = this.stop();
    const { stops } = this;
    this.started = stopped.then(() => this.start(stops));
    this.listener.changed(this);
    return this.started;
  }

  stop(): Promise<void> {
    this.stops++;
    [this.health, this.state, this.turn] = [{ kind: 'starting' }, undefined, []];
    return this.end();
  }

  private async end(): Promise<void> {
    if (!this.running) return;
    const { client, child } = this.running;
    this.running = undefined;
    await client.stop(MILLISECONDS_TO_EXIT).catch(() => undefined);
    child.stdin?.end();
    setTimeout(() => child.kill('SIGKILL'), MILLISECONDS_TO_EXIT).unref();
  }

  private async start(stops: number): Promise<void> {
    if (stops !== this.stops) return;
    const path = program();
    if (!path) return this.become(missing(programSetting()));
    const { output } = this.listener;
    output.info(`Starting ${path} lsp in ${this.uri.fsPath}`);
    const child = spawn(path, ['lsp'], { cwd: this.uri.fsPath, windowsHide: true });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-STDERR_KEPT);
      output.warn(text.trimEnd());
    });
    const ended = once(child, 'close').then(
      ([code, signal]) => stderr || `It ended with ${signal ?? `code ${code}`}.`,
      describe,
    );
    const settings = this.listener.settings();
    const client = new Client({ child, folder: this.folder, settings, output });
    this.running = { client, child };
    const become = (health: Health, state?: protocol.State) => {
      if (stops === this.stops) this.become(health, state);
    };
    this.listen(client);
    try {
      await Promise.race([client.start(), ended.then((said) => Promise.reject(new Error(said)))]);
      const offered = client.initializeResult?.capabilities.experimental as
        { onyx?: protocol.ServerFeatures } | undefined;
      const { protocol: version = 0, plugins = [] } = offered?.onyx ?? {};
      if (version !== protocol.PROTOCOL_VERSION) {
        become((version < protocol.PROTOCOL_VERSION ? tooOld : tooNew)(path));
      } else {
        this.plugins = plugins;
        become({ kind: 'ready' }, await client.sendRequest('onyx/state', {}));
        void ended.then((said) => become(failed(said, true)));
        if (this.isReady) this.listener.started(this);
      }
    } catch (error) {
      // If it has died, its last words say more than the broken connection does.
      become(failed(await Promise.race([ended, sleep(500, describe(error))]), false));
    }
    if (stops === this.stops && !this.isReady) await this.end();
  }

  private listen(client: Client): void {
    const on = <Method extends keyof protocol.ServerNotifications>(
      method: Method,
      handle: (params: protocol.ServerNotifications[Method]) => void,
    ) =>
      client.onNotification(method, (params: protocol.ServerNotifications[Method]) => {
        if (this.running?.client === client) handle(params);
      });

    on('onyx/didChangeState', (state) => {
      if (this.isReady) this.become(this.health, state);
    });
    on('onyx/event', (event) => {
      if (event.type === 'turn_ended') this.turn = [];
      else if (event.type === 'turn_started') this.turn = [event];
      else if (this.turn.length) this.turn.push(event);
      this.listener.event(this, event);
    });
    on('onyx/jobEvent', ({ job, event }) => {
      if (event.type === 'progress') this.jobs.get(job)?.(event);
    });
    on('onyx/didNotSend', ({ text }) => this.listener.unsent(text));
    on('onyx/partialCompletion', (completion) => this.listener.partial(completion));
    client.onRequest('onyx/ask', ({ question, job }: Asked[0], token: vscode.CancellationToken) =>
      job ? askNatively(question, token) : this.listener.ask(this, question, token),
    );
  }

  private become(health: Health, state?: protocol.State): void {
    [this.health, this.state] = [health, state];
    if (!state) this.turn = [];
    this.listener.changed(this);
  }
}

/** The server is broken. Whoever shows this can offer its fixes. */
export class Unavailable extends Error {
  constructor(readonly server: Server) {
    super(server.health.kind === 'broken' ? `${server.health.title}.` : 'Onyx has stopped.');
  }
}
