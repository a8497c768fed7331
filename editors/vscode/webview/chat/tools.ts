// How a tool call is worded. A tool that is not listed goes by its own name.

import type { ToolCall } from '../../src/protocol';
import { withLines } from '../common/format';

const LONGEST_SUBJECT = 200;
const LOOKS = new Map([
  ['read_file', { icon: 'file', verb: 'Read' }],
  ['list_dir', { icon: 'folder', verb: 'List' }],
  ['search', { icon: 'search', verb: 'Search' }],
  ['write_file', { icon: 'new-file', verb: 'Write' }],
  ['edit_file', { icon: 'edit', verb: 'Edit' }],
  ['move_file', { icon: 'arrow-right', verb: 'Move' }],
  ['delete_file', { icon: 'trash', verb: 'Delete' }],
  ['shell', { icon: 'terminal', verb: 'Run' }],
  ['shell_job', { icon: 'terminal', verb: 'Check job' }],
  ['todo', { icon: 'checklist', verb: 'Update to-do list' }],
  ['keep', { icon: 'diff', verb: 'Keep' }],
]);

export function lookOf({ name, arguments: given }: ToolCall) {
  const { icon, verb } = LOOKS.get(name) ?? { icon: 'tools', verb: name };
  const path = typeof given.path === 'string' ? given.path : null;
  const { start, end } = given;
  const isRange = typeof start === 'number' && typeof end === 'number' && 0 < start && start <= end;
  const lines = isRange ? ([start, end] as [number, number]) : null;
  const first = Object.values(given).find((value) => /^(string|number)$/.test(typeof value));
  const named = path === null ? textOf(first ?? '') : withLines(path, lines);
  const subject = named.slice(0, LONGEST_SUBJECT).replace(/\s+/g, ' ');
  return { icon, verb, subject, path, lines };
}

/** Its result is for the model, and tells the user no more than its diff does. */
export function writesFiles({ name }: ToolCall): boolean {
  return /^(write|edit|move|delete)_file$/.test(name);
}

/** Every argument in full. */
export function argumentsOf(call: ToolCall): string {
  const given = Object.entries(call.arguments);
  return given
    .map(([name, value]) => (given.length > 1 ? `${name}: ` : '') + textOf(value))
    .join('\n');
}

/** A saved session has no diffs, so an edit is drawn from what the call asked for. */
export function askedDiff({ name, arguments: given }: ToolCall): string | null {
  const marked = (sign: string, text: unknown) =>
    textOf(text ?? '').replace(/[^\n]*\n|[^\n]+/g, (line) => `${sign}${line.replace(/\n$/, '')}\n`);
  if (name === 'edit_file') return marked('-', given.old) + marked('+', given.new);
  return name === 'write_file' ? marked('+', given.content) : null;
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
