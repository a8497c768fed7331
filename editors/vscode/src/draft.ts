// The chat's unsent message. A webview's own state is written seconds late, so a reload in a
// browser would lose it.

import type { Commands } from './commands';
import type { Saved } from './messages';

const KEY = 'chatInput';

export class Draft {
  private latest: Saved | undefined;
  private saving: Promise<unknown> = Promise.resolve();

  constructor(private readonly commands: Commands) {}

  read(): Saved {
    return (
      this.latest ?? this.commands.context.workspaceState.get(KEY, { draft: '', withheld: [] })
    );
  }

  /** Keys that are typed while one is saved cost one more request in all. */
  save(saved: Saved): void {
    this.latest = saved;
    this.saving = this.saving.then(async () => {
      // If Onyx cannot look for secrets, what was stored before stays.
      if (saved === this.latest) await this.write(saved).catch(() => undefined);
    });
  }

  private async write({ draft: text, withheld }: Saved): Promise<void> {
    const { projects, context } = this.commands;
    const draft = text && (await projects.current.request('onyx/redact', { text }));
    await context.workspaceState.update(KEY, { draft, withheld });
  }
}
