// The first run, and getting a broken installation going again.

import * as vscode from 'vscode';
import { type Commands, setContext } from './commands';
import type { Server } from './server';

export function addSetup(commands: Commands): void {
  const { projects, context } = commands;
  const { id } = context.extension;
  let reported: string | undefined;

  function watch(server: Server): void {
    const { health } = server;
    setContext('ready', projects.current.isReady);
    // Several folders fail in the same way, and one notification says so.
    const problem = health.kind === 'broken' ? health.title + health.detail : undefined;
    if (problem && problem !== reported) void commands.offerFixes(server);
    if (problem || health.kind === 'starting') reported = problem;
  }

  commands.keep(projects.onDidChange(watch));
  commands.add({
    offerFixes: () => commands.offerFixes(projects.current),
    restart: () => projects.restart(),
    showOutput: () => projects.output.show(),
    async locate() {
      const [file] = (await vscode.window.showOpenDialog({ title: 'The onyx program' })) ?? [];
      const settings = vscode.workspace.getConfiguration();
      if (file) await settings.update('onyx.path', file.fsPath, vscode.ConfigurationTarget.Global);
    },
    doctor: () => commands.tell(projects.current, 'Onyx doctor', ['doctor']),
    openSettings: (query?: unknown) =>
      vscode.commands.executeCommand(
        'workbench.action.openSettings',
        typeof query === 'string' ? query : `@ext:${id}`,
      ),
    async showWalkthrough(step?: unknown) {
      const category = `${id}#start`;
      const place = typeof step === 'string' ? { category, step } : category;
      // VS Code reads the extensions' walkthroughs only when its welcome page first opens.
      await vscode.commands.executeCommand('workbench.action.openWalkthrough');
      await vscode.commands.executeCommand('workbench.action.openWalkthrough', place);
      // It misses a step's context key that was set before then.
      if (projects.current.isReady) {
        await vscode.commands.executeCommand('welcome.markStepComplete', `${category}#install`);
      }
    },
  });

  /** Once Onyx has started or failed, so that the right step is open. */
  async function welcome(): Promise<void> {
    const step = await projects.current.ready().then(
      () => 'model',
      () => 'install',
    );
    await context.globalState.update('welcomed', true);
    await commands.execute('showWalkthrough', step);
  }

  const isSetUp = vscode.workspace.getConfiguration().get('onyxcode.onboarding.completed', false);
  if (!isSetUp && !context.globalState.get('welcomed')) void welcome();
}
