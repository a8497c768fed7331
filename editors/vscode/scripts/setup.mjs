// Builds the extension and installs it. It needs no package, since it is what installs them.

import { spawnSync } from 'node:child_process';
import console from 'node:console';
import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import process from 'node:process';

const EDITORS = ['code', 'codium', 'code-insiders', 'code-server'];
const isWindows = process.platform === 'win32';

function onPath(name) {
  const files = isWindows ? [`${name}.exe`, `${name}.cmd`] : [name];
  const folders = process.env.PATH.split(delimiter);
  return folders.flatMap((folder) => files.map((file) => join(folder, file))).find(existsSync);
}

function run(command, words, env = {}) {
  // Windows starts a .cmd file only through a shell.
  const options = { stdio: 'inherit', shell: isWindows, env: { ...process.env, ...env } };
  const { status, error } = spawnSync(isWindows ? `"${command}"` : command, words, options);
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

const editor = process.argv[2] ?? EDITORS.find(onPath);
run('npm', ['ci']);
// The editor's PATH may lack this onyx, as when it lives in the checkout's own environment.
run('npm', ['run', 'package'], { ONYX_PROGRAM: onPath('onyx') ?? '' });
if (!editor) {
  console.error(`Built ${resolve('onyx.vsix')}, but none of ${EDITORS.join(', ')} is on PATH.`);
  console.error('In your editor, run "Extensions: Install from VSIX" and choose that file.');
  process.exit(1);
}
run(editor, ['--install-extension', 'onyx.vsix', '--force']);
console.log('Installed. Reload any open window, and press Ctrl+L.');
