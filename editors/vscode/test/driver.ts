// The test's side of the extension in driver/.

import { createServer, type Server, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type * as vscode from 'vscode';

/** It is sent as text, so it can use nothing but its two parameters. */
export type Remote<Argument, Result> = (
  api: typeof vscode,
  argument: Argument,
) => Result | PromiseLike<Result>;

interface Answer {
  id: number;
  result?: unknown;
  error?: string;
}

export class Driver {
  /** How many extension hosts have connected. Each load of the window starts one. */
  connections = 0;
  private readonly server: Server;
  private socket: Socket | undefined;
  private readonly waiting = new Map<number, (answer: Answer) => void>();
  private lastId = 0;

  constructor(
    path: string,
    private readonly patience: number,
  ) {
    this.server = createServer((socket) => {
      this.connections++;
      this.socket = socket.on('error', () => undefined);
      createInterface(socket).on('line', (line) => {
        const answer = JSON.parse(line) as Answer;
        this.waiting.get(answer.id)?.(answer);
      });
    }).listen(path);
  }

  async call<Argument, Result>(work: Remote<Argument, Result>, argument: Argument) {
    const id = ++this.lastId;
    this.socket!.write(`${JSON.stringify({ id, source: `(${String(work)})`, argument })}\n`);
    const { result, error } = await new Promise<Answer>((resolve) => {
      this.waiting.set(id, resolve);
      setTimeout(resolve, this.patience, {
        id,
        error: `It never returned: ${String(work)}`,
      }).unref();
    });
    this.waiting.delete(id);
    if (error) throw new Error(error);
    return result as Result;
  }

  close(): void {
    this.socket?.destroy();
    this.server.close();
  }
}
