// Finds the `onyx` program, and explains why it does not serve.

import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Health } from './messages';
import { lastLines } from './text';

export const FIXES = {
  install: 'How to install',
  locate: 'Locate onyx…',
  addEditor: 'Install onyx-editor',
  restart: 'Restart',
  output: 'Show output',
} as const;

/** Never a path from the project: a cloned repository must not choose what runs. */
export function findProgram(setting: string, installedFrom: string, path: string) {
  const file = process.platform === 'win32' ? 'onyx.exe' : 'onyx';
  const chosen = setting.trim().replace(/^~(?=[\\/])/, () => homedir());
  const folders = [...path.split(delimiter), join(homedir(), '.local', 'bin')];
  const usual = folders.map((folder) => join(folder, file));
  const candidates = chosen === 'onyx' ? usual : chosen ? [chosen] : [installedFrom, ...usual];
  return candidates.find((candidate) => isAbsolute(candidate) && isProgram(candidate));
}

export function missing(setting: string): Health {
  const detail = setting.trim()
    ? `The setting onyx.path names ${setting}, which is not the full path of a program.`
    : 'This extension runs the onyx program, which is not on PATH.';
  return broken('Onyx was not found', detail, [FIXES.locate, FIXES.install, FIXES.restart]);
}

export function tooOld(program: string): Health {
  const detail = `${program} is older than this extension. Update it, and then restart.`;
  return broken('Onyx is too old', detail, [FIXES.install, FIXES.locate, FIXES.restart]);
}

export function tooNew(program: string): Health {
  const detail = `${program} is newer than this extension. Install the one that came with it.`;
  return broken('The extension is too old', detail, [FIXES.install, FIXES.locate]);
}

/** `said` is the server's error, or else the end of its stderr. */
export function failed(said: string, hadStarted: boolean): Health {
  const detail = lastLines(said) || 'It gave no reason.';
  if (hadStarted) return broken('Onyx has crashed', detail, [FIXES.restart, FIXES.output]);
  const fixes = said.includes('onyx-editor') ? [FIXES.addEditor] : [];
  return broken('Onyx could not start', detail, [...fixes, FIXES.restart, FIXES.output]);
}

function broken(title: string, detail: string, fixes: string[]): Health {
  return { kind: 'broken', title, detail, fixes };
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
