// The test's side of scripted_model.py.

import { copyFileSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A string is one piece of the stream. `until` holds the stream until `open` is called. */
export type Step =
  | string
  | { think: string }
  | { tool: string; arguments: object }
  | { until: string }
  | { pause: number }
  | { crash: string }
  | { finish: 'length' };

export class ScriptedModel {
  /** What makes `onyx` load the plugin. */
  readonly env: Record<string, string>;
  private replies = 0;

  constructor(private readonly folder: string) {
    const record = join(folder, 'scripted-1.dist-info');
    mkdirSync(record, { recursive: true });
    writeFileSync(join(record, 'METADATA'), 'Name: scripted\nVersion: 1\n');
    writeFileSync(join(record, 'entry_points.txt'), '[onyx]\nscripted = scripted_model\n');
    copyFileSync('test/scripted_model.py', join(folder, 'scripted_model.py'));
    this.env = { PYTHONPATH: folder, ONYX_SCRIPT: folder };
    this.reset();
  }

  /** The text of the latest chat request. */
  get prompt(): string {
    return readFileSync(join(this.folder, 'prompt.txt'), 'utf8');
  }

  /** Queues one reply. When there is none, the model says "OK". */
  reply(...steps: Step[]): void {
    this.put(`${String(++this.replies).padStart(6, '0')}.reply`, steps);
  }

  /** Each key is text that the user has typed, and its steps are what follows. */
  complete(completions: Record<string, Step[]>): void {
    this.put('completions.json', completions);
  }

  open(gate: string): void {
    this.put(`${gate}.gate`, null);
  }

  reset(): void {
    const old = readdirSync(this.folder).filter((name) => /\.(reply|gate)$/.test(name));
    for (const name of old) rmSync(join(this.folder, name), { force: true });
    writeFileSync(join(this.folder, 'prompt.txt'), '');
    this.complete({});
  }

  /** By renaming, so that the server never reads half a file. */
  private put(name: string, value: unknown): void {
    writeFileSync(join(this.folder, 'draft'), JSON.stringify(value));
    renameSync(join(this.folder, 'draft'), join(this.folder, name));
  }
}
