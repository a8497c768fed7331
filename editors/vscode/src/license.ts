// The licence panel, and the steps of activation.

import * as vscode from 'vscode';
import type { Commands } from './commands';
import { askForText, confirm, notify, offer } from './dialogs';
import { plain } from './text';

interface License {
  tier: 'free' | 'pro';
  gated: boolean;
  email: string | null;
  source: 'online' | 'offline' | null;
  expires: string | null;
  machine_id: string;
}

interface Device {
  id: string;
  label: string;
  platform: string;
  app_version: string;
  last_seen: string;
  current: boolean;
}

export function addLicense(commands: Commands): void {
  const server = () => commands.needing('onyx-license');
  const status = async () => (await server()).query<License>(['license', 'status']);
  const tell = async (title: string, ...words: string[]) =>
    commands.tell(await server(), title, ['license', ...words]);
  const choice = (label: string, name: string) => ({ label, act: () => commands.execute(name) });

  async function removeDevice({ id, label, current }: Device): Promise<void> {
    if (current) return commands.execute('deactivate');
    if (!(await confirm(`Remove ${label}?`, 'Remove', 'A link to confirm it is emailed to you.')))
      return;
    await commands.run(await server(), 'Sending the link', ['license', 'devices', 'remove', id]);
    const link = await askForText('Paste the link from the email, within 15 minutes');
    if (link) await tell('Removing the device', 'devices', 'confirm', '--', link);
  }

  commands.add({
    async openLicense() {
      const { tier, gated, email, source, expires } = await status();
      const id = choice("$(device-desktop) Show this device's ID", 'showMachineId');
      if (!gated) return offer('Onyx Free. No issuer is set, so every feature is available.', [id]);
      if (tier === 'free') {
        return offer('Onyx Free. Pro adds Plan and Auto modes, memory and more.', [
          choice('$(key) Activate Pro', 'activate'),
          choice('$(file) Activate from a file', 'activateFile'),
          choice('$(mail) Lost your code?', 'recoverCode'),
          id,
        ]);
      }
      const online = [
        choice('$(refresh) Refresh now', 'refreshLicense'),
        choice('$(multiple-windows) Manage devices', 'manageDevices'),
      ];
      return offer(`Pro, for ${email}: an ${source} licence, valid until ${expires}`, [
        ...(source === 'online' ? online : []),
        id,
        choice('$(sign-out) Deactivate this device', 'deactivate'),
      ]);
    },
    async activate() {
      const { tier, gated, email: holder } = await status();
      if (!gated) return commands.execute('openLicense');
      if (tier === 'pro') {
        const buttons = { 'View License': 'openLicense', 'Manage Devices': 'manageDevices' };
        const text = `Pro is already active on this device, for ${holder}.`;
        const chosen = await notify('info', text, ...Object.keys(buttons));
        return chosen && commands.execute(buttons[chosen as keyof typeof buttons]);
      }
      const code = await askForText('The 16-character code from your purchase');
      const email = code && (await askForText('The email address that you bought with'));
      if (!email) return;
      const words = ['activate', `--email=${email}`];
      await commands.run(await server(), 'Sending a code', ['license', ...words, '--', code]);
      const digits = await askForText('The six digits that were just emailed to you');
      if (digits) await tell('Activating', ...words, `--verification=${digits}`, '--', code);
    },
    async activateFile() {
      await server();
      const [file] =
        (await vscode.window.showOpenDialog({ filters: { Licence: ['onyxlicense'] } })) ?? [];
      if (file) await tell('Activating', 'activate-file', file.fsPath);
    },
    async recoverCode() {
      const email = await askForText('The email address that you bought with');
      if (email) await tell('Asking for the code', 'recover', '--', email);
    },
    async manageDevices() {
      const devices = await (await server()).query<Device[]>(['license', 'devices']);
      const choices = devices.map((device) => ({
        label: plain(device.label),
        description: device.current ? 'this device' : undefined,
        detail: plain(`${device.platform}, ${device.app_version}, last seen ${device.last_seen}`),
        act: () => removeDevice(device),
      }));
      await offer('Choose a device to remove', choices);
    },
    refreshLicense: () => tell('Refreshing the licence', 'refresh'),
    async deactivate() {
      const detail = 'Its slot is freed. You can activate it again at any time.';
      if (await confirm('Deactivate this device?', 'Deactivate', detail))
        await tell('Deactivating', 'deactivate');
    },
    async showMachineId() {
      const { machine_id: id } = await status();
      const isWanted = await notify('info', `This device's ID is ${id}`, 'Copy');
      if (isWanted) await vscode.env.clipboard.writeText(id);
    },
  });
}
