// The air gap, the kill switch, the activity log and trust.

import { realpathSync } from 'node:fs';
import * as vscode from 'vscode';
import type { Commands } from './commands';
import { askWhereToSave, confirm, notify } from './dialogs';
import type { Server } from './server';
import { isInside } from './text';

const AIR_GAP = 'onyx.privacy.airGapMode';
const EVENTS_SHOWN = '1000';

export function addPrivacy(commands: Commands): void {
  const { projects, context } = commands;

  /**
   * VS Code's question stands for Onyx's. It is passed on once, so `onyx trust --revoke` holds.
   * With Workspace Trust turned off nobody was asked, though VS Code says that all is trusted.
   */
  async function shareTrust(server: Server): Promise<void> {
    const asks = vscode.workspace.getConfiguration('security.workspace.trust').get('enabled', true);
    const key = `trusted ${server.uri.toString()}`;
    const { isTrusted } = vscode.workspace;
    if (!asks || !server.state || !server.folder) return;
    if (isTrusted === context.workspaceState.get(key, false)) return;
    // The user has not been asked about the rest of a repository that lies round the folder.
    const root = vscode.Uri.parse(server.state.root).fsPath;
    if (isTrusted && !isInside(realpathSync(root), realpathSync(server.uri.fsPath))) return;
    await context.workspaceState.update(key, isTrusted);
    await server.run(isTrusted ? ['trust'] : ['trust', '--revoke']);
  }

  const share = (server: Server) => commands.guarded(() => shareTrust(server));
  commands.keep(
    projects.onDidChange(share),
    vscode.workspace.onDidGrantWorkspaceTrust(() => Promise.all(projects.all.map(share))),
  );

  commands.add({
    async toggleAirGap() {
      const server = await commands.needing('onyx-airgap');
      const isOn = server.state?.pills.some(({ name }) => name === 'air-gap');
      const detail = 'Onyx will again be able to download models and reach servers.';
      if (isOn && !(await confirm('Turn the air gap off?', 'Turn Off', detail))) return;
      const settings = vscode.workspace.getConfiguration();
      if (settings.inspect(AIR_GAP)?.globalValue !== undefined) {
        await settings.update(AIR_GAP, undefined, vscode.ConfigurationTarget.Global);
      }
      const { outputs, notices } = await server.run(['airgap', isOn ? 'off' : 'on']);
      const caveat = isOn ? [] : ['It covers Onyx, and not the editor or its other extensions.'];
      void notify('info', [...outputs.map(({ text }) => text), ...notices, ...caveat].join(' '));
    },
    verifyAirGap: async () =>
      commands.tell(await commands.needing('onyx-airgap'), 'Air gap', ['airgap', 'verify']),
    async toggleAi() {
      const server = projects.current;
      const { blocked } = await server.ready();
      await commands.tell(server, 'Workspace AI', ['ai', blocked ? 'on' : 'off']);
    },
    async showLog() {
      const words = ['log', 'show', '--last', EVENTS_SHOWN];
      await commands.tell(await commands.needing('onyx-airgap'), 'Activity log', words);
    },
    async exportAudit() {
      const server = await commands.needing('onyx-airgap');
      const file = await askWhereToSave(server.uri, 'onyx-audit.pdf', { PDF: ['pdf'] });
      if (file)
        await commands.tell(server, 'Writing the audit', ['log', 'export', '--force', file.fsPath]);
    },
  });
}
