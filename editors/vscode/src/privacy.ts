// The air gap, the kill switch, the activity log and trust.

import * as vscode from 'vscode';
import type { Commands } from './commands';
import { askWhereToSave, confirm, notify } from './dialogs';
import type { Server } from './server';

const AIR_GAP = 'onyx.privacy.airGapMode';
const EVENTS_SHOWN = '1000';

export function addPrivacy(commands: Commands): void {
  const { projects } = commands;

  /** With Workspace Trust turned off nobody was asked, though VS Code says that all is trusted. */
  async function shareTrust(server: Server, justAsked: boolean): Promise<void> {
    const asks = vscode.workspace.getConfiguration('security.workspace.trust').get('enabled', true);
    if (!asks || !server.folder) return;
    await server.request('onyx/trust', { trusted: vscode.workspace.isTrusted, justAsked });
  }

  const share = (server: Server, justAsked: boolean) =>
    commands.guarded(() => shareTrust(server, justAsked));
  commands.keep(
    projects.onDidStart((server) => share(server, false)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => projects.all.map((each) => share(each, true))),
  );

  commands.add({
    async trust() {
      if (!vscode.workspace.isTrusted)
        return vscode.commands.executeCommand('workbench.trust.manage');
      const server = projects.current;
      const folder = vscode.Uri.parse((await server.ready()).checkout).fsPath;
      const detail = 'Its own allow rules, settings, hooks and MCP servers will then apply.';
      if (await confirm(`Trust ${folder}?`, 'Trust', detail)) await server.run(['trust']);
    },
    async toggleAirGap() {
      const server = await commands.needing('onyx-airgap');
      const isOn = server.state?.pills.some(({ name }) => name === 'air-gap');
      const detail = 'Onyx will again be able to download models and reach servers.';
      if (isOn && !(await confirm('Turn the air gap off?', 'Turn Off', detail))) return;
      const settings = vscode.workspace.getConfiguration();
      if (settings.inspect(AIR_GAP)?.globalValue !== undefined) {
        await settings.update(AIR_GAP, undefined, vscode.ConfigurationTarget.Global);
      }
      const { notices } = await server.run(['airgap', isOn ? 'off' : 'on']);
      const caveat = isOn
        ? []
        : ['The air gap covers Onyx, but not the editor or its other extensions.'];
      if (notices.length || !isOn) void notify('info', [...caveat, ...notices].join(' '), 'OK');
    },
    verifyAirGap: async () =>
      commands.tell(await commands.needing('onyx-airgap'), 'Air gap', ['airgap', 'verify']),
    async toggleAi() {
      const server = projects.current;
      const { blocked } = await server.ready();
      await server.run(['ai', blocked ? 'on' : 'off']); // The pill shows the result.
    },
    async showLog() {
      const words = ['log', 'show', '--last', EVENTS_SHOWN];
      await commands.tell(await commands.needing('onyx-airgap'), 'Activity log', words);
      await vscode.commands.executeCommand('cursorBottom');
      await vscode.commands.executeCommand('cursorLineStart'); // Where the times are.
    },
    async exportAudit() {
      const server = await commands.needing('onyx-airgap');
      const file = await askWhereToSave(server.uri, 'onyx-audit.pdf', { PDF: ['pdf'] });
      if (file)
        await commands.tell(server, 'Writing the audit', ['log', 'export', '--force', file.fsPath]);
    },
  });
}
