import { isAbsolute, relative, sep } from 'node:path';
import type { Range } from './protocol';

const PATCH_HEADERS = ['diff --git ', 'diff --cc ', 'diff --combined '];

/** VS Code makes a link of `[a](command:b)` in a notification, and an icon of `$(c)` in a label. */
export function plain(text: string): string {
  return text.replace(/([\]$])\(/g, '$1\u200b(');
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The end of a program's stderr, which is where it says what went wrong. */
export function lastLines(text: string): string {
  return text.trim().split('\n').slice(-4).join('\n');
}

/** The end of a command's output. Onyx knows a hidden file's patch by its header, so that stays. */
export function endOf(output: string, length: number): string {
  if (output.length <= length) return output;
  const lineEnd = output.slice(0, -1).indexOf('\n', output.length - length);
  const cut = lineEnd + 1 || output.length - length;
  const header = Math.max(...PATCH_HEADERS.map((start) => output.lastIndexOf(start, cut)));
  if (header < 0) return output.slice(cut);
  const rest = output.indexOf('\n', header) + 1 || output.length;
  return output.slice(header, Math.min(rest, header + length)) + output.slice(Math.max(rest, cut));
}

export function isInside(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** An editor gives a document one kind of line end, whatever its text had. */
export function isSameText(one: string | null, other: string | null): boolean {
  return (one ?? '').replace(/\r\n?/g, '\n') === (other ?? '').replace(/\r\n?/g, '\n');
}

/** Text for a decoration, which has one line and collapses spaces. */
export function onOneLine(text: string): string {
  return text
    .replace(/\r?\n[ \t]*/g, ' ⏎ ')
    .replace(/\t/g, '  ')
    .replace(/ /g, '\u00a0');
}

/** The words of a command line. Quotes group, and a backslash is a letter, as in a Windows path. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

export function mentions(text: string, name: string): boolean {
  return new RegExp(`(^|[\\s(])@${name}(?![\\w/-]|\\.\\w)`).test(text);
}

export function mentionOf(path: string, lines: [number, number] | null): string {
  const quote = /^[\p{L}\p{N}_./-]+$/u.test(path) ? '' : path.includes('"') ? "'" : '"';
  return `@${quote}${path}${quote}${lines ? `:${lines[0]}-${lines[1]}` : ''} `;
}

/** A selection that ends with a line takes none of the next. */
export function linesOf(range: Range): [number, number] | null {
  const { start, end } = range;
  if (start.line === end.line && start.character === end.character) return null;
  return [start.line + 1, end.line + (end.character ? 1 : 0)];
}
